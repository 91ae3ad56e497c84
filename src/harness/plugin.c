/*
 * The driver of a plug-in. The plug-in gets copies, so it cannot alter the inputs that are checked.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "harness/child.h"
#include "harness/harness.h"
#include "harness/plugin_host.h"

constexpr int GUARD_BYTE = 0xa5;

struct plugin_driver {
    struct mx_dut_driver driver;
    struct mx_child child;
    struct mx_plugin_shared_memory *memory;
};

static size_t count_words(const struct mx_port *port, size_t row_count)
{
    return row_count * port->lane_count * mx_get_words_per_field(port);
}

/*
 * Fills the outputs with the complement of `expected`, so that an unwritten output is a mismatch,
 * and the row after the last with GUARD_BYTE, so that an overrun is detected.
 */
static void poison_outputs(const struct mx_batch *shared, const struct mx_batch *expected)
{
    for (int id = MX_FIRST_OUTPUT; id < MX_PORT_COUNT; id++) {
        const struct mx_port port = expected->section->ports[id];
        for (size_t i = 0, word_count = count_words(&port, expected->row_count); i < word_count;
             i++)
            mx_store_field(shared->ports[id], port.field_size, i,
                           ~mx_load_field(expected->ports[id], port.field_size, i) &
                               mx_get_word_mask(&port, i));
        if (port.lane_count)
            memset(mx_get_row(shared, id, expected->row_count), GUARD_BYTE, mx_get_row_size(&port));
    }
}

static bool check_guards(const struct mx_batch *shared, const char *name, struct mxref_error *error)
{
    for (int id = MX_FIRST_OUTPUT; id < MX_PORT_COUNT; id++)
        for (size_t i = 0; i < mx_get_row_size(&shared->section->ports[id]); i++)
            if (((const uint8_t *)mx_get_row(shared, id, shared->row_count))[i] != GUARD_BYTE)
                return MX_FAIL(error, "%s wrote past the end of its results", name);
    return true;
}

static bool check_widths(const struct mx_cases *cases, const char *name, struct mxref_error *error)
{
    for (int id = MX_FIRST_OUTPUT; id < MX_PORT_COUNT; id++) {
        const struct mx_port port = cases->batch.section->ports[id];
        size_t word_count = (size_t)port.bit_width < 8 * port.field_size
                                ? count_words(&port, cases->batch.row_count)
                                : 0;
        for (size_t i = 0; i < word_count; i++) {
            uint64_t word = mx_load_field(cases->batch.ports[id], port.field_size, i);
            if (word & ~mx_get_word_mask(&port, i) &&
                cases->answer_statuses[i / count_words(&port, 1)] != MX_SKIPPED)
                return MX_FAIL(error, "%s gave %llx, which is too wide for a field of %d bits",
                               name, (unsigned long long)word, port.bit_width);
        }
    }
    return true;
}

static bool call_plugin(struct plugin_driver *plugin, struct mxref_error *error)
{
    char *request = mx_buffer_reserve(&plugin->child.write_buffer, 1, error), reply;
    if (!request)
        return false;
    *request = '?';
    plugin->child.write_buffer.length++;
    ssize_t count = mx_child_read(&plugin->child, &reply, 1, error);
    if (count == 0)
        return MX_FAIL(error, "%s exited before it had answered", plugin->child.name);
    if (count > 0 && plugin->memory->has_failed)
        return MX_FAIL(error, "%.1000s", plugin->memory->error.message);
    return count > 0;
}

static bool get_answers(struct mx_dut_driver *driver, const struct mx_cases *cases,
                        const struct mx_batch *expected, struct mxref_error *error)
{
    struct plugin_driver *plugin = (struct plugin_driver *)driver;
    struct mx_plugin_shared_memory *memory = plugin->memory;
    const struct mx_section *section = cases->batch.section;
    size_t count = cases->batch.row_count;
    struct mx_batch shared = {.section = section, .row_count = count};
    mx_batch_bind(&shared, MX_ALL_PORTS, count + 1, memory->arrays);
    uint8_t *skipped =
        (uint8_t *)memory->arrays + mx_batch_get_size(section, MX_ALL_PORTS, count + 1);
    mx_batch_copy(&shared, 0, &cases->batch, MX_INPUTS);
    poison_outputs(&shared, expected);
    memset(skipped, 0, count);
    memory->section = *section;
    memory->batch = shared;
    memory->is_skipped = skipped;
    const bool ok = call_plugin(plugin, error) && check_guards(&shared, plugin->child.name, error);
    mx_batch_copy(&cases->batch, 0, &shared, MX_OUTPUTS);
    for (size_t row = 0; row < count; row++)
        cases->answer_statuses[row] = skipped[row] ? MX_SKIPPED : MX_ANSWERED;
    return (ok && check_widths(cases, plugin->child.name, error)) ||
           MX_FAIL_WITH_PREFIX(error, "in '%s': ", mx_format_section(section).text);
}

static bool finish_answers(struct mx_dut_driver *driver, struct mxref_error *error)
{
    struct mx_child *child = &((struct plugin_driver *)driver)->child;
    char reply;
    child->is_output_complete = true;
    mx_child_close_input(child);
    ssize_t count = mx_child_read(child, &reply, 1, error);
    return count == 0 ||
           (count > 0 && MX_FAIL(error, "%s wrote a reply after the last request", child->name));
}

static void close_plugin(struct mx_dut_driver *driver)
{
    struct plugin_driver *plugin = (struct plugin_driver *)driver;
    mx_child_stop(&plugin->child);
    munmap(plugin->memory, sizeof *plugin->memory);
    free(plugin);
}

struct mx_dut_driver *mx_start_plugin(const struct mx_dut_options *implementation,
                                      struct mxref_error *error)
{
    struct plugin_driver *plugin = mx_allocate(1, sizeof *plugin, error);
    if (!plugin)
        return nullptr;
    *plugin = (struct plugin_driver){
        .driver = {.get_answers = get_answers, .finish = finish_answers, .close = close_plugin},
        .child = {.name = implementation->plugin_path,
                  .timeout = implementation->timeout,
                  .log_descriptor = implementation->log_descriptor},
        .memory = mmap(nullptr, sizeof *plugin->memory, PROT_READ | PROT_WRITE,
                       MAP_SHARED | MAP_ANONYMOUS, -1, 0),
    };
    if (plugin->memory == MAP_FAILED) {
        mx_error_set(error, "cannot share memory with the plug-in: %s", strerror(errno));
        free(plugin);
        return nullptr;
    }
    plugin->memory->path = implementation->plugin_path;
    if (mx_child_start(
            &plugin->child,
            &(struct mx_launch_options){.function = mx_run_plugin_host, .context = plugin->memory},
            error))
        return &plugin->driver;
    close_plugin(&plugin->driver);
    return nullptr;
}
