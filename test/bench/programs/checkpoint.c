/* A simulation's checkpoints through parallel HDF5, and a restart from the last one. Each holds three fields on a grid
 * that is cut into blocks with halos, particles whose number differs between the ranks, and some attributes. */
#include <hdf5.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

enum { AXES = 3, EDGE = 96, HALO = 2, FIELDS = 3, CHECKPOINTS = 24, PARTICLES = 200000, NAME_SIZE = 32 };

static const char *const field_names[FIELDS] = {"density", "energy", "pressure"};

/* This rank's part of a dataset, and the memory that holds it. */
typedef struct {
    hid_t file_space;
    hid_t memory_space;
    size_t length;
    double *values;
} part_t;

static hid_t file_access;
static hid_t collective;

static void require(bool holds, const char *what)
{
    if (!holds) {
        (void)fprintf(stderr, "%s failed\n", what);
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
}

static part_t part_of(int axes, const hsize_t *whole, const hsize_t *start, const hsize_t *count, hsize_t halo)
{
    hsize_t padded[AXES];
    hsize_t inner[AXES];
    size_t length = 1;
    for (int axis = 0; axis < axes; axis++) {
        padded[axis] = count[axis] + 2 * halo;
        inner[axis] = halo;
        length *= padded[axis];
    }
    const part_t part = {H5Screate_simple(axes, whole, NULL), H5Screate_simple(axes, padded, NULL), length,
                         malloc(length * sizeof(double))};
    require(part.values != NULL, "allocating");
    H5Sselect_hyperslab(part.file_space, H5S_SELECT_SET, start, NULL, count, NULL);
    H5Sselect_hyperslab(part.memory_space, H5S_SELECT_SET, inner, NULL, count, NULL);
    return part;
}

static part_t grid_block(int rank, int size)
{
    int blocks[AXES] = {0};
    MPI_Dims_create(size, AXES, blocks);
    hsize_t start[AXES];
    hsize_t count[AXES];
    for (int axis = AXES - 1; axis >= 0; rank /= blocks[axis--]) {
        const int place = rank % blocks[axis];
        start[axis] = (hsize_t)(EDGE * place / blocks[axis]);
        count[axis] = (hsize_t)(EDGE * (place + 1) / blocks[axis]) - start[axis];
    }
    return part_of(AXES, (hsize_t[]){EDGE, EDGE, EDGE}, start, count, HALO);
}

static part_t own_particles(int rank, int size)
{
    const hsize_t whole = PARTICLES;
    const hsize_t start = whole * (hsize_t)(rank * rank) / (hsize_t)(size * size);
    const hsize_t end = whole * (hsize_t)((rank + 1) * (rank + 1)) / (hsize_t)(size * size);
    return part_of(1, &whole, &start, (hsize_t[]){end - start}, 0);
}

static void fill(const part_t *part, int seed)
{
    for (size_t i = 0; i < part->length; i++) {
        part->values[i] = (double)i + seed;
    }
}

static void save(hid_t file, const char *name, const part_t *part, int seed)
{
    fill(part, seed);
    const hid_t set =
        H5Dcreate2(file, name, H5T_NATIVE_DOUBLE, part->file_space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
    require(H5Dwrite(set, H5T_NATIVE_DOUBLE, part->memory_space, part->file_space, collective, part->values) >= 0,
            "writing");
    const hid_t scalar = H5Screate(H5S_SCALAR);
    const hid_t attribute = H5Acreate2(set, "seed", H5T_NATIVE_INT, scalar, H5P_DEFAULT, H5P_DEFAULT);
    require(H5Awrite(attribute, H5T_NATIVE_INT, &seed) >= 0, "writing an attribute");
    H5Aclose(attribute);
    H5Sclose(scalar);
    H5Dclose(set);
}

/* Exactly the selected values must change from what `fill` gives for another seed to what was saved. */
static void restore(hid_t file, const char *name, const part_t *part, int seed)
{
    fill(part, seed + 1);
    const hid_t set = H5Dopen2(file, name, H5P_DEFAULT);
    require(H5Dread(set, H5T_NATIVE_DOUBLE, part->memory_space, part->file_space, collective, part->values) >= 0,
            "reading");
    hssize_t restored = 0;
    for (size_t i = 0; i < part->length; i++) {
        restored += part->values[i] == (double)i + seed;
    }
    require(restored == H5Sget_select_npoints(part->memory_space), "comparing");
    H5Dclose(set);
}

static void each_dataset(hid_t file, void (*transfer)(hid_t, const char *, const part_t *, int), const part_t *block,
                         const part_t *particles, int step)
{
    for (int field = 0; field < FIELDS; field++) {
        transfer(file, field_names[field], block, step * FIELDS + field);
    }
    transfer(file, "particles", particles, step);
    require(H5Fclose(file) >= 0, "closing");
}

int main(void)
{
    int rank = 0;
    int size = 0;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    file_access = H5Pcreate(H5P_FILE_ACCESS);
    H5Pset_fapl_mpio(file_access, MPI_COMM_WORLD, MPI_INFO_NULL);
    collective = H5Pcreate(H5P_DATASET_XFER);
    H5Pset_dxpl_mpio(collective, H5FD_MPIO_COLLECTIVE);
    const part_t block = grid_block(rank, size);
    const part_t particles = own_particles(rank, size);

    const double started = MPI_Wtime();
    char name[NAME_SIZE];
    for (int step = 1; step <= CHECKPOINTS; step++) {
        (void)snprintf(name, sizeof name, "checkpoint-%d.h5", step);
        each_dataset(H5Fcreate(name, H5F_ACC_EXCL, H5P_DEFAULT, file_access), save, &block, &particles, step);
    }
    each_dataset(H5Fopen(name, H5F_ACC_RDONLY, file_access), restore, &block, &particles, CHECKPOINTS);
    if (rank == 0) {
        printf("restarted after %f s\n", MPI_Wtime() - started);
    }
    free(block.values);
    free(particles.values);
    return MPI_Finalize();
}
