/* The driver of answers in a text file. */
#include <stdlib.h>

#include "cases/answers.h"
#include "cases/signature.h"
#include "harness/harness.h"

struct text_driver {
    struct mx_dut_driver driver;
    struct mx_file file;
    struct mx_answer_reader reader;
};

static bool get_answers(struct mx_dut_driver *driver, const struct mx_cases *cases,
                        [[maybe_unused]] const struct mx_batch *expected, struct mxref_error *error)
{
    return mx_read_answers(&((struct text_driver *)driver)->reader, cases, error);
}

static bool finish_answers(struct mx_dut_driver *driver, struct mxref_error *error)
{
    return mx_expect_end_of_answers(&((struct text_driver *)driver)->reader, error);
}

static void close_answers(struct mx_dut_driver *driver)
{
    struct text_driver *answers = (struct text_driver *)driver;
    mx_line_reader_free(&answers->reader.lines);
    mx_memh_reader_free(&answers->reader.memh);
    mx_file_close(&answers->file);
    free(answers);
}

struct mx_dut_driver *mx_open_answers(const char *path, struct mxref_error *error)
{
    if (mx_file_has_signature(path, MX_NPY_MAGIC))
        return mx_open_npy_answers(path, error);
    struct text_driver *answers = mx_allocate(1, sizeof *answers, error);
    if (!answers || !mx_file_open(&answers->file, path, false, error)) {
        free(answers);
        return nullptr;
    }
    answers->driver = (struct mx_dut_driver){
        .get_answers = get_answers, .finish = finish_answers, .close = close_answers};
    answers->reader.lines = mx_make_line_reader(&answers->file);
    answers->reader.form = MX_FORM_UNDETERMINED;
    return &answers->driver;
}
