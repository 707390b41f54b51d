/* The kernels that copy one step of the cursor between memory, where the step starts, and a packed buffer. */
#ifndef OMPI_DATATYPE_KERNELS_H
#define OMPI_DATATYPE_KERNELS_H

#include "ompi/datatype/tree.h"

/* For any step. */
void ompi_blocks_pack(const ompi_step_t *step, char *memory, char *packed);
void ompi_blocks_unpack(const ompi_step_t *step, char *memory, char *packed);

/* For one whole copy of a list. */
void ompi_blocks_pack_list(const ompi_node_t *list, char *memory, char *packed);
void ompi_blocks_unpack_list(const ompi_node_t *list, char *memory, char *packed);

/* From one strided run straight to another, of the same count and length. */
void ompi_blocks_copy(const ompi_run_t *run, char *to, int64_t from_stride, const char *from);

#if defined(__x86_64__)
/* For processors with AVX-512 VBMI2. They return false, having done nothing, for a step that they are no good at. */
bool ompi_windows_pack(const ompi_step_t *step, char *memory, char *packed);
bool ompi_windows_unpack(const ompi_step_t *step, char *memory, char *packed);
#endif

#endif
