/* A quantizer's scales or its codes, under one indexing fault. */
#ifndef MX_TENSOR_DIAGNOSE_QUANTIZE_PLANE_H
#define MX_TENSOR_DIAGNOSE_QUANTIZE_PLANE_H

#include "tensor/diagnose/quantize_window.h"

enum mx_quantized_plane {
    MX_SCALE_PLANE,
    MX_CODE_PLANE,
    MX_QUANTIZED_PLANE_COUNT
};

enum mx_plane_fault_kind {
    MX_PLANE_NO_FAULT,
    MX_PLANE_OTHER_LAYOUT,     /* the window's codes were read in layout variant `layout` */
    MX_PLANE_STORED_ELSEWHERE, /* a position's value is at its mapped index in scale `layout` */
    MX_PLANE_TAKEN_FROM_OTHER, /* a position has the right value of its mapped index */
    MX_PLANE_OTHER_SOURCE,     /* a code is that of the source element at its mapped index */
    MX_PLANE_UNWRITTEN         /* every wrong block holds one value throughout */
};

struct mx_plane_fault {
    enum mx_plane_fault_kind kind;
    int layout;
    struct mx_index_map map;
};

/* It points into itself, so it cannot be copied. */
struct mx_plane_view {
    const struct mx_quantize_window *window;
    enum mx_quantized_plane plane;
    struct mx_plane_fault fault;
    struct mx_scale_layout layouts[2]; /* the declared one and the fault's */
    struct mx_index_space space;       /* of the fault's map */
    struct mx_index_space declared;    /* of the plane's stored values */
    struct mx_index_space scale_space; /* of the stored scales */
};

void mx_plane_view_init(struct mx_plane_view *view, const struct mx_quantize_window *window,
                        enum mx_quantized_plane plane, struct mx_plane_fault fault);

/* Sets `view->fault.map` from a sample of the window. Returns false if no map fits. */
bool mx_fit_plane_map(struct mx_plane_view *view);

struct mx_plane_score {
    size_t wrong_count;   /* blocks of the window */
    size_t written_count; /* under MX_PLANE_STORED_ELSEWHERE: the stored values that it explains */
    int fill_value;       /* of the values that it takes as never written, or -1 */
};

/* Stops at `max_wrong_count`. Sets the entry of each wrong block in `is_wrong`, unless nullptr. */
struct mx_plane_score mx_recheck_plane(const struct mx_plane_view *view, size_t max_wrong_count,
                                       bool *is_wrong);

/* Each adds one fault to an empty `solution` and returns true, or leaves `window` as it was. */
bool mx_solve_amax_span(struct mx_quantize_window *window, size_t wrong_scale_count,
                        struct mx_fault_solution *solution);
bool mx_solve_unwritten_tail(const struct mx_quantize_window *window,
                             struct mx_fault_solution *solution);

/* Returns true if the blocks fit amax / 2688, and not the stored tensor scale. */
bool mx_solve_tensor_scale(struct mx_quantize_window *window, size_t wrong_count,
                           struct mx_fault_solution *solution);

#endif
