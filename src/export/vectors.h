/* What the exports for other tools share: which cases they hold, and the names of their fields. */
#ifndef MX_EXPORT_VECTORS_H
#define MX_EXPORT_VECTORS_H

#include "export/case_file.h"

/* Of the memh, C and npy forms. A later release still reads every earlier version. */
constexpr int MX_EXPORT_VERSION = 1;

/* The first byte of a vector. Memory that was never loaded has neither value. */
constexpr int MX_MARK_EXACT = 0x80;
constexpr int MX_MARK_FREE = 0x81;

/* The cases of one section that go into an export. */
struct mx_vector_selection {
    const struct mx_section *section;
    uint64_t case_count;
    uint64_t available_count; /* exceeds case_count if a budget removed cases */
};

/*
 * Returns the sections that have cases, for the caller to free, and updates `*section_count`.
 * Returns nullptr if there is none, or on failure.
 */
struct mx_vector_selection *mx_select_vectors(const struct mx_section *sections,
                                              size_t *section_count,
                                              const struct mx_export_options *options,
                                              struct mxref_error *error);

struct mx_vector {
    const struct mx_batch *batch; /* with the model's outputs */
    size_t row;
    const char *family;
    bool is_free;
};

typedef bool mx_vector_visitor(void *context, const struct mx_vector *vector,
                               struct mxref_error *error);

/* Generates the cases of `selection`, and calls `visit` for each in order. */
[[nodiscard]] bool mx_visit_vectors(const struct mx_vector_selection *selection,
                                    const struct mx_export_options *options,
                                    mx_vector_visitor *visit, void *context,
                                    struct mxref_error *error);

static inline enum mx_port_set mx_get_exported_sides(const struct mx_export_options *options)
{
    return options->omits_outputs ? MX_INPUTS : MX_ALL_PORTS;
}

/* Steps through the exported segments in order, inputs and then outputs, from a zeroed one. */
bool mx_advance_exported_segment(const struct mx_section *section, enum mx_port_set port_set,
                                 struct mx_segment *segment);

const char *mx_get_exported_port_name(const struct mx_section *section, enum mx_port_id port);
const char *mx_get_port_type_name(const struct mx_section *section, enum mx_port_id port);

/* Each of these writes one whole file. A budget is in bytes of constant data, or 0. */
[[nodiscard]] bool mx_export_memh(struct mx_output *output, const struct mx_section *sections,
                                  size_t section_count, const struct mx_export_options *options,
                                  struct mxref_error *error);
[[nodiscard]] bool mx_export_npy(struct mx_output *output, const struct mx_section *sections,
                                 size_t section_count, const struct mx_export_options *options,
                                 struct mxref_error *error);
[[nodiscard]] bool mx_export_c(struct mx_output *output, const struct mx_section *sections,
                               size_t section_count, const struct mx_export_options *options,
                               uint64_t budget, struct mxref_error *error);

#endif
