#include "io/foreign.h"

#include "base/sizes.h"
#include "io/file.h"

#define MARK(bytes) .mark = (bytes), .length = sizeof(bytes) - 1

#define UNPACK "unpack it first"
#define EXPORT "export its arrays as .npy, HDF5 or CSV"
#define RESAVE "save it with save -v7"

static const struct {
    const char *what, *advice;
    const char *mark;
    size_t length, offset;
    const char *extension; /* needed as well, if there is one */
    bool is_weak;          /* samples may start so by chance, or follow as bare values */
} formats[] = {
    {"a 7z archive", UNPACK, MARK("7z\xbc\xaf\x27\x1c")},
    {"a RAR archive", UNPACK, MARK("Rar!\x1a\x07")},
    {"a tar archive", UNPACK, MARK("ustar\0"), 257},
    {"a tar archive", UNPACK, MARK("ustar  "), 257},
    {"compressed with xz", UNPACK, MARK("\xfd\x37zXZ\0")},
    {"compressed with zstd", UNPACK, MARK("\x28\xb5\x2f\xfd")},
    {"compressed with LZ4", UNPACK, MARK("\x04\x22\x4d\x18")},
    {"a Git LFS pointer", "fetch the file itself with git lfs pull",
     MARK("version https://git-lfs")},
    {"a git-annex pointer", "fetch the file itself with git annex get", MARK("/annex/objects/")},
    {"an HTML page", "its download may have failed", MARK("<!DOCTYPE html")},
    {"an HTML page", "its download may have failed", MARK("<!doctype html")},
    {"an SQLite database", EXPORT, MARK("SQLite format 3\0")},
    {"a Parquet table", EXPORT, MARK("PAR1\x15")},
    {"an Arrow or Feather table", EXPORT, MARK("ARROW1\0\0")},
    {"a LabVIEW TDMS file", EXPORT, MARK("TDSm")},
    {"a classic NetCDF file", EXPORT, MARK("CDF\1")},
    {"a classic NetCDF file", EXPORT, MARK("CDF\2")},
    {"an Excel workbook or another Office file", EXPORT, MARK("\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1")},
    {"an Excel workbook", EXPORT, MARK("PK\3\4"), .extension = ".xlsx"},
    {"an OpenDocument spreadsheet", EXPORT, MARK("PK\3\4"), .extension = ".ods"},
    {"a PyTorch pickle", EXPORT, MARK("PK\3\4"), .extension = ".pt"},
    {"a Python pickle", EXPORT, MARK("\x80"), .extension = ".pkl"},
    {"a Python pickle", EXPORT, MARK("\x80"), .extension = ".pickle"},
    {"a Python pickle", EXPORT, MARK("\x80\2"), .is_weak = true},
    {"a Python pickle", EXPORT, MARK("\x80\3"), .is_weak = true},
    {"a Python pickle", EXPORT, MARK("\x80\4"), .is_weak = true},
    {"a Python pickle", EXPORT, MARK("\x80\5"), .is_weak = true},
    {"in Octave's text format", RESAVE, MARK("# Created by Octave")},
    {"in Octave's text format", RESAVE, MARK("# name: "), .extension = ".mat"},
    {"in Octave's binary format", RESAVE, MARK("Octave-1-")},
    {"a PicoScope data file", "save it as CSV or MATLAB", MARK(""), .extension = ".psdata"},
    {"a Tektronix ISF file", "save it as .wfm or CSV", MARK(":WFMP"), .is_weak = true},
    {"a WAV file", EXPORT, MARK("WAVEfmt "), 8, .is_weak = true},
};

lr_status lr_refuse_foreign(const char *head, size_t size, const char *path, bool is_raw,
                            lr_error *error)
{
    for (size_t i = 0; i < LR_COUNT_OF(formats); i++) {
        if (formats[i].offset + formats[i].length <= size &&
            memcmp(head + formats[i].offset, formats[i].mark, formats[i].length) == 0 &&
            (!formats[i].extension || lr_path_has_extension(path, formats[i].extension)) &&
            !(formats[i].is_weak && is_raw)) {
            return LR_FAIL(error, LR_BAD_INPUT, "%s: is %s, which leakrank does not read; %s", path,
                           formats[i].what, formats[i].advice);
        }
    }
    return LR_OK;
}
