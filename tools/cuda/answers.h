/* Each plug-in is entry.c with one of these as its answer. */
#ifndef ANSWERS_H
#define ANSWERS_H

#include <mxref_plugin.h>

#ifdef __cplusplus
extern "C" {
#endif

int answer_host(const struct mxref_batch *batch);
int answer_device(const struct mxref_batch *batch);
int answer_mma(const struct mxref_batch *batch);
int answer_wgmma(const struct mxref_batch *batch);
int answer_mxf4(const struct mxref_batch *batch);

#ifdef __cplusplus
}
#endif

#endif
