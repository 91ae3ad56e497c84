dist_bin_SCRIPTS += tools/sweep/mxref-sweep
