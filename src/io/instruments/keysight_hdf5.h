/* Keysight's (Agilent's) HDF5: a group Waveforms/CHANNEL has the attributes YInc and YOrg, and one
 * dataset of samples or else one for each segment. */
#ifndef LR_IO_INSTRUMENTS_KEYSIGHT_HDF5_H
#define LR_IO_INSTRUMENTS_KEYSIGHT_HDF5_H

#include "io/container.h"

typedef lr_status lr_array_opener(const lr_container *container, const lr_array *array,
                                  lr_source **source, lr_error *error);

/* To the arrays of such a file, adds one for each channel, and "traces" if there is just one. */
lr_status lr_keysight_add_channels(lr_container *container, lr_error *error);

/* Opens any array of an HDF5 file, of which `open_stored` opens those that the file itself has. */
lr_status lr_keysight_open(const lr_container *container, const lr_array *array,
                           lr_array_opener *open_stored, lr_source **source, lr_error *error);

#endif
