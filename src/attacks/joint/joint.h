/* The joint attack: all subkeys leak through one waveform. docs/joint.md has the method. */
#ifndef LR_ATTACKS_JOINT_JOINT_H
#define LR_ATTACKS_JOINT_JOINT_H

#include "attacks/job.h"

bool lr_joint_applies(const lr_scoring_job *job);

lr_own_scoring lr_joint_score;

#endif
