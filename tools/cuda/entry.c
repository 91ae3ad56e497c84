/* A plug-in's entry point. ANSWER names its function in answers.h. */
#include "answers.h"

#ifndef ANSWER
#define ANSWER answer_host
#endif

const struct mxref_plugin mxref_plugin = {MXREF_PLUGIN_VERSION, ANSWER};
