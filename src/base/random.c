/* The counter-based generator Philox4x32-10. */
#include "base/random.h"

/* Salmon, Moraes, Dror and Shaw, "Parallel random numbers: as easy as 1, 2, 3" (2011). */
static inline void run_philox_rounds(const uint32_t counter[4], const uint32_t key[2],
                                     uint32_t words[4])
{
    uint32_t w0 = counter[0], w1 = counter[1], w2 = counter[2], w3 = counter[3];
    uint32_t key0 = key[0], key1 = key[1];
#pragma GCC unroll 10
    for (int round = 0; round < 10; round++) {
        uint64_t product0 = (uint64_t)0xd2511f53U * w0;
        uint64_t product2 = (uint64_t)0xcd9e8d57U * w2;
        w0 = (uint32_t)(product2 >> 32) ^ w1 ^ key0;
        w1 = (uint32_t)product2;
        w2 = (uint32_t)(product0 >> 32) ^ w3 ^ key1;
        w3 = (uint32_t)product0;
        key0 += 0x9e3779b9U;
        key1 += 0xbb67ae85U;
    }
    words[0] = w0;
    words[1] = w1;
    words[2] = w2;
    words[3] = w3;
}

void mx_compute_philox(const uint32_t counter[4], const uint32_t key[2], uint32_t words[4])
{
    run_philox_rounds(counter, key, words);
}

void mx_random_draw_words(struct mx_random *random, uint32_t *restrict words, size_t count)
{
    size_t index = 0;
    for (; index < count && random->unread_count; index++)
        words[index] = mx_random_draw_word(random);
    for (; index + 4 <= count; index += 4, random->counter[0]++)
        run_philox_rounds(random->counter, random->key, words + index);
    for (; index < count; index++)
        words[index] = mx_random_draw_word(random);
}

struct mx_random mx_random_create(uint64_t seed, uint32_t stream, uint64_t index)
{
    return (struct mx_random){
        .key = {(uint32_t)seed, (uint32_t)(seed >> 32)},
        .counter = {0, stream, (uint32_t)index, (uint32_t)(index >> 32)},
    };
}
