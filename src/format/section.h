/* A section: an operation with every key resolved, and the fields that its cases have. */
#ifndef MX_FORMAT_SECTION_H
#define MX_FORMAT_SECTION_H

#include "format/accumulator.h"
#include "format/key_text.h"
#include "format/ports.h"

struct mx_section {
    enum mx_operation operation;
    struct mx_keys keys; /* all have values; `given` marks those that the @ line shows */
    struct mx_port ports[MX_PORT_COUNT];
    struct mx_accumulator accumulator;
};

/* Sets the defaults of the keys that are not given. Fails if the keys are inconsistent. */
[[nodiscard]] bool mx_section_init(struct mx_section *section, enum mx_operation operation,
                                   const struct mx_keys *given, struct mxref_error *error);

/* Sets the ports that the section's operation and keys give it; leaves the others unchanged. */
void mx_section_init_ports(struct mx_section *section);

/* Updates `accumulator` after its keys were modified. Much faster than mx_section_init. */
[[nodiscard]] bool mx_section_update_accumulator(struct mx_section *section,
                                                 struct mxref_error *error);

/* mx_section_init from text such as "quantize format=mxfp4 in=bf16". */
[[nodiscard]] bool mx_section_parse(struct mx_section *section, const char *text, size_t length,
                                    struct mxref_error *error);

/* The text that mx_section_parse turns into this section. */
struct mx_keys_text mx_format_section(const struct mx_section *section);

/* Those of the given keys that have an effect on this operation. */
struct mx_keys mx_get_effective_keys(enum mx_operation operation, const struct mx_keys *given);

/* Fails, naming the key's condition, unless it has an effect on this operation. */
[[nodiscard]] bool mx_key_check_effect(const struct mx_key *key, enum mx_operation operation,
                                       const struct mx_keys *given, struct mxref_error *error);

/* Whether batches of the two sections have the same memory layout. */
bool mx_has_same_fields(const struct mx_section *a, const struct mx_section *b);

/* Orders sections by their operations and the values of their keys. */
int mx_section_compare(const struct mx_section *a, const struct mx_section *b);

/* Consecutive fields of one port, in the order of a case line. */
struct mx_segment {
    enum mx_port_id port;
    size_t first_lane, lane_count;
};

/*
 * Steps through a line's input or output fields in order. Start with a zeroed segment; the result
 * is false after the last.
 */
bool mx_advance_segment(const struct mx_section *section, bool is_output,
                        struct mx_segment *segment);

size_t mx_count_fields(const struct mx_section *section, bool is_output);

#endif
