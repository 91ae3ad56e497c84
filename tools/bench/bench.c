/*
 * Times the library beside its peers: bench [-e ENGINE] [-p PEER_RATES] [FILTER].
 * FILTER is a substring of the names of the rows to run.
 * Given the command in $MXREF and a scratch file in $CASES, it times that too.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/parallel.h"
#include "bench.h"
#include "emu/emu.h"

static const struct workload_shape cache_shape = {.row_count = 32,
                                                  .length = 4096,
                                                  .column_count = 0},
                                   memory_shape = {16384, 4096, 0};

struct bench_options {
    const char *engine, *filter;
    const char *peers_path; /* lines of JOB THREADS RATE */
    struct machine_limits machine;
};

struct bench_job {
    const char *text, *peer;
    double int16_speedup; /* of the panel form that Gaussian operands get */
};

static double read_peer_rate(const struct bench_options *options, const char *peer,
                             int thread_count)
{
    char line[128], prefix[64];
    int length = snprintf(prefix, sizeof prefix, "%s %d ", peer ? peer : "",
                          mx_resolve_thread_count(thread_count));
    if (!options->peers_path)
        return 0;
    FILE *file = fopen(options->peers_path, "r");
    if (!file)
        exit_with_error(options->peers_path, "cannot be read");
    double rate = 0;
    while (rate == 0 && fgets(line, sizeof line, file))
        if (strncmp(line, prefix, (size_t)length) == 0)
            rate = strtod(line + length, nullptr);
    fclose(file);
    return rate;
}

/* A cell is empty where there is nothing to compare with. */
static void print_cell(double amount, double unit, const char *suffix)
{
    double value = unit > 0 ? amount / unit : 0;
    if (value > 0)
        printf(" | %.*f%s", value < 0.1 ? 3 : value < 10 ? 2 : value < 100 ? 1 : 0, value, suffix);
    else
        printf(" | -");
}

static void print_against_peer(const struct bench_options *options, const struct bench_job *job,
                               double serial_rate, double parallel_rate, double unit)
{
    printf(" | %s", job->peer ? job->peer : "-");
    print_cell(read_peer_rate(options, job->peer, 1), unit, "");
    print_cell(serial_rate, read_peer_rate(options, job->peer, 1), "x");
    print_cell(parallel_rate, read_peer_rate(options, job->peer, 0), "x");
}

static void print_heading(const char *title, const char *columns)
{
    printf("\n%s\n\n%s\n", title, columns);
    for (const char *separator = strchr(columns + 1, '|'); separator;
         separator = strchr(separator + 1, '|'))
        printf("|---");
    printf("|\n");
}

static bool start_row(const struct bench_options *options, const char *kind, const char *text)
{
    char name[256];
    snprintf(name, sizeof name, "%s %s", kind, text);
    if (!strstr(name, options->filter))
        return false;
    printf("| `%s`", text);
    return true;
}

static void end_row(void)
{
    printf(" |\n");
    fflush(stdout);
}

static double measure_serial_rate(const char *engine, const char *text, struct workload_shape shape,
                                  enum input_distribution distribution)
{
    struct workload workload;
    workload_init(&workload, text, shape, distribution);
    double rate = measure_workload_rate(&workload, engine, 1);
    workload_free(&workload);
    return rate;
}

static void time_conversions(const struct bench_options *options)
{
    static const struct bench_job jobs[] = {
        {"quantize format=mxfp4", "ggml-quantize-mxfp4", 0},
        {"quantize format=nvfp4", "ggml-quantize-nvfp4", 0},
        {"quantize format=mxfp8-e4m3", "torchao-quantize-e4m3", 0},
        {"quantize format=mxfp6-e2m3", "torchao-quantize-e2m3", 0},
        {"dequantize format=mxfp4", "ggml-dequantize-mxfp4", 0},
    };
    print_heading("Conversions, in G elements/s",
                  "| Job | In cache | Hard | In memory | Of the limit | All threads | Peer | Its "
                  "best | Ratio | On all threads |");
    for (const struct bench_job *job = jobs; job < jobs + MX_ARRAY_SIZE(jobs); job++) {
        if (!start_row(options, "conversion", job->text))
            continue;
        struct workload large;
        workload_init(&large, job->text, memory_shape, INPUTS_GAUSSIAN);
        double cached_rate =
            measure_serial_rate(options->engine, job->text, cache_shape, INPUTS_GAUSSIAN);
        double serial_rate = measure_workload_rate(&large, options->engine, 1),
               parallel_rate = measure_workload_rate(&large, options->engine, 0);
        double min_time = large.bytes_read / options->machine.read_rate +
                          large.bytes_written / options->machine.write_rate;
        print_cell(cached_rate, 1e9, "");
        print_cell(measure_serial_rate(options->engine, job->text, cache_shape, INPUTS_HARD), 1e9,
                   "");
        print_cell(serial_rate, 1e9, "");
        print_cell(100 * serial_rate, large.element_count / min_time, "%");
        print_cell(parallel_rate, 1e9, "");
        print_against_peer(options, job, cached_rate, parallel_rate, 1e9);
        end_row();
        workload_free(&large);
    }
}

static void time_exact_gemms(const struct bench_options *options)
{
    const struct bench_job jobs[] = {
        {"a=mxfp4", "openblas", mx_path_is_supported(MX_PATH_AVX512_VNNI) ? 2 : 1},
        {"a=mxfp6-e2m3", "openblas", 1},
        {"a=mxfp8-e4m3", "openblas", 1},
        {"a=mxfp8-e5m2", "openblas", 1},
        {"a=mxint8", "openblas", 1},
        {"a=nvfp4 tensor-scale=yes", "openblas", 1},
        {"a=bf16 b=mxfp4", "openblas", 1},
    };
    const struct workload_shape small = {.row_count = 192, .length = 1024, .column_count = 192},
                                full = {2048, 4096, 2048}, medium = {512, 4096, 512};
    print_heading("Exact GEMM, in G multiply-adds/s",
                  "| Operands | 192x192x1024 | Hard, 512x512x4096 | 2048x2048x4096 | Of the limit "
                  "| All threads | Peer | Its best | Ratio | On all threads |");
    for (const struct bench_job *job = jobs; job < jobs + MX_ARRAY_SIZE(jobs); job++) {
        if (!start_row(options, "gemm", job->text))
            continue;
        char text[128];
        struct workload large;
        snprintf(text, sizeof text, "dot acc=exact length=%zu %s", small.length, job->text);
        print_cell(measure_serial_rate(options->engine, text, small, INPUTS_GAUSSIAN), 1e9, "");
        snprintf(text, sizeof text, "dot acc=exact length=%zu %s", full.length, job->text);
        print_cell(measure_serial_rate(options->engine, text, medium, INPUTS_HARD), 1e9, "");
        workload_init(&large, text, full, INPUTS_GAUSSIAN);
        double serial_rate = measure_workload_rate(&large, options->engine, 1),
               parallel_rate = measure_workload_rate(&large, options->engine, 0);
        print_cell(serial_rate, 1e9, "");
        print_cell(100 * serial_rate, job->int16_speedup * options->machine.int16_product_rate,
                   "%");
        print_cell(parallel_rate, 1e9, "");
        print_against_peer(options, job, serial_rate, parallel_rate, 1e9);
        end_row();
        workload_free(&large);
    }
}

static void time_accumulators(const struct bench_options *options)
{
    static const struct bench_job jobs[] = {
        {"a=e4m3 acc=hopper", "mmasim-hopper", 0},  {"a=e4m3 acc=ada", "mmasim-ada", 0},
        {"a=e4m3 acc=mma-via-f16", nullptr, 0},     {"a=mxfp8-e4m3 acc=blackwell", nullptr, 0},
        {"a=nvfp4 acc=blackwell-fp4", nullptr, 0},  {"a=e4m3fnuz acc=cdna3", nullptr, 0},
        {"a=mxfp8-e4m3 acc=f32-chain", nullptr, 0}, {"a=mxfp8-e4m3 acc=f32-tree", nullptr, 0},
        {"a=mxfp8-e4m3 acc=exact", nullptr, 0},
    };
    const double million_dots = 32e6;
    const struct workload_shape gemm = {.row_count = 256, .length = 1024, .column_count = 256},
                                tiny = {4, 1024, 4}, dots = {4096, 32, 0};
    print_heading("Accumulators, in M dot products of 32 terms/s",
                  "| Keys | Separate dots | Hard GEMM | GEMM, 256x256x1024 | All threads | Ratio "
                  "to the model | Peer | Its best | Ratio | On all threads |");
    for (const struct bench_job *job = jobs; job < jobs + MX_ARRAY_SIZE(jobs); job++) {
        if (!start_row(options, "accumulator", job->text))
            continue;
        char text[128];
        struct workload large;
        snprintf(text, sizeof text, "dot length=%zu %s", dots.length, job->text);
        print_cell(measure_serial_rate(options->engine, text, dots, INPUTS_GAUSSIAN), million_dots,
                   "");
        snprintf(text, sizeof text, "dot length=%zu %s", gemm.length, job->text);
        print_cell(measure_serial_rate(options->engine, text, gemm, INPUTS_HARD), million_dots, "");
        workload_init(&large, text, gemm, INPUTS_GAUSSIAN);
        double serial_rate = measure_workload_rate(&large, options->engine, 1),
               parallel_rate = measure_workload_rate(&large, options->engine, 0);
        print_cell(serial_rate, million_dots, "");
        print_cell(parallel_rate, million_dots, "");
        print_cell(serial_rate, measure_serial_rate("model", text, tiny, INPUTS_GAUSSIAN), "x");
        print_against_peer(options, job, serial_rate, parallel_rate, million_dots);
        end_row();
        workload_free(&large);
    }
}

/* The first keys of each list are the tuned ones, and each of the others changes something. */
static void time_key_variants(const struct bench_options *options)
{
    const struct {
        const char *operation, *const *keys;
    } families[] = {
#define LIST(...)                                                                                  \
    (const char *const[])                                                                          \
    {                                                                                              \
        __VA_ARGS__, nullptr                                                                       \
    }
        {"quantize",
         LIST("format=mxfp4", "format=mxfp8-e5m2", "format=mxfp6-e3m2", "format=mxint8", "in=bf16",
              "in=f16", "in=f64", "round=rna", "round=rtz", "round=rup", "round=rto", "round=sra",
              "round=src random-bits=32", "overflow=ovf flush=both", "scale=rceil", "scale=search",
              "block=16", "block=128", "block=8", "block=48")},
        {"quantize format=nvfp4",
         LIST("in=f32", "in=bf16", "in=f64", "round=rnz", "round=sra", "tensor-scale=yes",
              "tensor-scale=yes order=torchao", "tensor-scale=inverse order=ct",
              "tensor-scale=inverse order=te")},
        {"dequantize",
         LIST("format=mxfp4", "format=mxfp8-e4m3", "format=mxint8", "format=nvfp4",
              "format=nvfp4 tensor-scale=yes", "format=nvfp4 tensor-scale=yes out=bf16", "out=bf16",
              "out=f16", "out=f64")},
        {"encode", LIST("type=e4m3", "type=e2m1", "type=int8", "type=e8m0", "type=e4m3fnuz",
                        "in=bf16", "in=f16", "in=f64", "overflow=ovf", "round=rdn", "round=srb")},
        {"decode", LIST("type=e2m1", "type=e4m3", "type=int8", "type=e8m0", "out=bf16", "out=f16",
                        "out=f64")},
    };
    print_heading("Other keys, in cache, in G elements/s",
                  "| Job | Rate | Slower than the first of its kind |");
    for (size_t i = 0; i < MX_ARRAY_SIZE(families); i++) {
        double tuned_rate = 0;
        for (const char *const *keys = families[i].keys; *keys; keys++) {
            char text[128];
            snprintf(text, sizeof text, "%s %s", families[i].operation, *keys);
            if (!start_row(options, "neighbour", text))
                continue;
            double rate = measure_serial_rate(
                options->engine, text,
                (struct workload_shape){.row_count = 32, .length = 3072, .column_count = 0},
                INPUTS_GAUSSIAN);
            tuned_rate = keys == families[i].keys ? rate : tuned_rate;
            print_cell(rate, 1e9, "");
            print_cell(tuned_rate, rate, "x");
            end_row();
        }
    }
}

static void time_single_calls(const struct bench_options *options)
{
    static const char *const texts[] = {"encode type=e4m3", "quantize format=mxfp4",
                                        "dequantize format=mxfp4", "dot a=mxfp8-e4m3 acc=exact",
                                        "dot a=e4m3 acc=hopper"};
    print_heading("One case in each call, in nanoseconds", "| Job | Time |");
    for (size_t i = 0; i < MX_ARRAY_SIZE(texts); i++) {
        const struct workload_shape shape = {
            .row_count = 1, .length = i == 0 ? 1 : 32, .column_count = 0};
        if (!start_row(options, "call", texts[i]))
            continue;
        print_cell(1e9 * (double)shape.length,
                   measure_serial_rate(options->engine, texts[i], shape, INPUTS_GAUSSIAN), "");
        end_row();
    }
}

static void run_command(void *command)
{
    /* NOLINTNEXTLINE(bugprone-command-processor): the commands are fixed shell pipelines */
    if (system(command) != 0)
        exit_with_error(command, "failed");
}

static void time_vectors(const struct bench_options *options)
{
    static const char *const commands[] = {
        "gen quantize --format mxfp8-e4m3 --in f32 --overflow sat --count 500000 >\"$CASES\"",
        "verify --stored-outputs \"$CASES\" >/dev/null"};
    const char *cases_path = getenv("CASES");
    if (!cases_path || !getenv("MXREF") || !strstr("vectors", options->filter))
        return;
    print_heading("Case files, in GB/s", "| Command | One thread | All threads | md5sum | Ratio |");
    for (size_t i = 0; i < MX_ARRAY_SIZE(commands); i++) {
        double seconds[2];
        for (int is_parallel = 0; is_parallel < 2; is_parallel++) {
            char command[256];
            snprintf(command, sizeof command, "\"$MXREF\" %s --threads %d", commands[i],
                     mx_resolve_thread_count(!is_parallel));
            seconds[is_parallel] = measure_min_time(run_command, command);
        }
        struct stat file;
        if (stat(cases_path, &file) != 0)
            exit_with_error(cases_path, "was not written");
        double md5sum = measure_min_time(run_command, "md5sum \"$CASES\" >/dev/null");
        printf("| `mxref %.*s`", (int)strcspn(commands[i], " "), commands[i]);
        print_cell((double)file.st_size / 1e9, seconds[0], "");
        print_cell((double)file.st_size / 1e9, seconds[1], "");
        print_cell((double)file.st_size / 1e9, md5sum, "");
        print_cell(md5sum, seconds[0], "x");
        end_row();
    }
}

#define TENSOR(arguments) "\"$MXREF\" tensor " arguments " >/dev/null"
#define SOURCE "\"$CASES\" --type f32 --shape 16384,4096 "
#define QUANTIZED "\"$CASES.safetensors\" "
#define PRODUCT "\"$CASES.npy\" "
#define OPERAND(format)                                                                            \
    "head -c 67108864 \"$CASES\" | " TENSOR(                                                       \
        "quantize - --type f32 --shape 4096,4096 --format " format " -o " QUANTIZED)

/* A row may use the files that those before it wrote. */
static void time_tensors(const struct bench_options *options)
{
    /* clang-format off */
    static const struct {
        const char *name, *job, *setup_command, *command;
    } rows[] = {
        {"quantize, nvfp4", "quantize format=nvfp4 tensor-scale=yes", nullptr, TENSOR("quantize " SOURCE "--format nvfp4 -o " QUANTIZED)},
        {"quantize, mxfp4", "quantize format=mxfp4", nullptr, TENSOR("quantize " SOURCE "--format mxfp4 -o " QUANTIZED)},
        {"check quantize", "quantize format=mxfp4", nullptr, TENSOR("check quantize " SOURCE QUANTIZED)},
        {"dequantize", "dequantize format=mxfp4", nullptr, TENSOR("dequantize " QUANTIZED "-o " PRODUCT)},
        {"error, for each of 3 methods", "quantize format=mxfp4", nullptr, TENSOR("error " SOURCE "--format mxfp4 --scale floor")},
        {"gemm, mxfp4", "dot a=mxfp4 length=4096", OPERAND("mxfp4"), TENSOR("gemm " QUANTIZED QUANTIZED "-o " PRODUCT)},
        {"gemm, mxfp8-e4m3", "dot a=mxfp8-e4m3 length=4096", OPERAND("mxfp8-e4m3"), TENSOR("gemm " QUANTIZED QUANTIZED "-o " PRODUCT)},
        {"check gemm, mxfp8-e4m3", "dot a=mxfp8-e4m3 length=4096", TENSOR("gemm " QUANTIZED QUANTIZED "--acc blackwell -o " PRODUCT),
         TENSOR("check gemm " QUANTIZED QUANTIZED PRODUCT)},
    };
    /* clang-format on */
    const char *path = getenv("CASES");
    if (!path || !getenv("MXREF") || !strstr("tensors", options->filter))
        return;
    struct workload workload;
    workload_init(&workload, "quantize format=mxfp4", memory_shape, INPUTS_GAUSSIAN);
    FILE *file = fopen(path, "wb");
    if (!file ||
        fwrite(workload.ports[MX_X], (size_t)workload.element_count * sizeof(float), 1, file) !=
            1 ||
        fclose(file) != 0)
        exit_with_error(path, "cannot be written");
    workload_free(&workload);
    const double copy_seconds =
        measure_min_time(run_command, "cp --reflink=never \"$CASES\" " PRODUCT);
    print_heading("Tensors, on all threads",
                  "| Command | Seconds | Of the emulator's speed | Of cp's speed |");
    for (size_t i = 0; i < MX_ARRAY_SIZE(rows); i++) {
        const bool is_product = rows[i].setup_command != nullptr;
        if (is_product)
            run_command((char *)rows[i].setup_command);
        const double seconds = measure_min_time(run_command, (char *)rows[i].command) /
                               (strstr(rows[i].name, "each of 3") ? 3 : 1);
        workload_init(
            &workload, rows[i].job,
            is_product
                ? (struct workload_shape){.row_count = 4096, .length = 4096, .column_count = 4096}
                : memory_shape,
            INPUTS_GAUSSIAN);
        printf("| %s", rows[i].name);
        print_cell(seconds, 1, "");
        print_cell(workload.element_count / measure_workload_rate(&workload, options->engine, 0),
                   seconds, "x");
        print_cell(is_product ? 0 : copy_seconds, seconds, "x");
        end_row();
        workload_free(&workload);
    }
}

int main(int argc, char **argv)
{
    struct bench_options options = {.engine = "emu"};
    for (int option; (option = getopt(argc, argv, "e:p:")) != -1;) {
        if (option == 'e')
            options.engine = optarg;
        else if (option == 'p')
            options.peers_path = optarg;
        else
            exit_with_error("usage", "bench [-e ENGINE] [-p PEER_RATES] [FILTER]");
    }
    options.filter = optind < argc ? argv[optind] : "";
    options.machine = measure_machine();
    printf("One of %d threads reads %.1f GB/s, writes %.1f GB/s, and does %.0f G int16 "
           "multiply-adds/s.\n",
           mx_resolve_thread_count(0), options.machine.read_rate / 1e9,
           options.machine.write_rate / 1e9, options.machine.int16_product_rate / 1e9);
    time_conversions(&options);
    time_exact_gemms(&options);
    time_accumulators(&options);
    time_vectors(&options);
    time_tensors(&options);
    time_key_variants(&options);
    time_single_calls(&options);
    return EXIT_SUCCESS;
}
