/* Adds observations to the data of a section's plots. */
#ifndef MX_DIAGNOSE_PLOT_DATA_H
#define MX_DIAGNOSE_PLOT_DATA_H

#include "diagnose/observation.h"

/* Adds the mismatched lanes of `observation`. */
void mx_plot_data_add_observation(struct mx_plot_data *plot_data,
                                  const struct mx_observation *observation);

#endif
