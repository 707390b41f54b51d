/* Which vector kernels may run. */
#ifndef OMPI_DATATYPE_VECTOR_H
#define OMPI_DATATYPE_VECTOR_H

#include "opal/util/tunable.h"

#if defined(__x86_64__)

#define OMPI_TARGET_256 __attribute__((target("avx2")))
#define OMPI_TARGET_512 __attribute__((target("avx512bw,avx512dq,avx512vl")))
#define OMPI_TARGET_WINDOWS __attribute__((target("avx512bw,avx512vl,avx512vbmi,avx512vbmi2,bmi2")))

static inline bool ompi_vector_has_256(void)
{
    return opal_tunables.vector_bits >= 256 && __builtin_cpu_supports("avx2");
}

/* Every processor with AVX-512BW also has DQ and VL. */
static inline bool ompi_vector_has_512(void)
{
    return opal_tunables.vector_bits >= 512 && __builtin_cpu_supports("avx512bw");
}

static inline bool ompi_vector_has_windows(void)
{
    return ompi_vector_has_512() && __builtin_cpu_supports("avx512vbmi2");
}

#else

static inline bool ompi_vector_has_windows(void)
{
    return false;
}

#endif

#endif
