/* Revises each section's diagnosis by the evidence of the run's other sections. */
#ifndef MX_DIAGNOSE_RUN_EVIDENCE_H
#define MX_DIAGNOSE_RUN_EVIDENCE_H

#include "diagnose/section_diagnosis.h"

/*
 * Before the sections are finished: of faults that fit a section equally, selects the one that fits
 * the most sections, and withdraws the names that have too little evidence.
 */
void mx_review_fault_names(struct mx_section_diagnosis *const *sections, size_t count);

/* After they are finished: gives a description without conditions its best common test, if any. */
void mx_pool_conditions(struct mx_section_diagnosis *const *sections, size_t count);

#endif
