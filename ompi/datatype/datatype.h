/* Datatypes. */
#ifndef OMPI_DATATYPE_DATATYPE_H
#define OMPI_DATATYPE_DATATYPE_H

#include "ompi/datatype/layout.h"
#include "ompi/object/error.h"

/* How a predefined type is represented. */
typedef enum {
    OMPI_SCALAR_INT8,
    OMPI_SCALAR_INT16,
    OMPI_SCALAR_INT32,
    OMPI_SCALAR_INT64,
    OMPI_SCALAR_INT128,
    OMPI_SCALAR_UINT8,
    OMPI_SCALAR_UINT16,
    OMPI_SCALAR_UINT32,
    OMPI_SCALAR_UINT64,
    OMPI_SCALAR_HALF,
    OMPI_SCALAR_FLOAT,
    OMPI_SCALAR_DOUBLE,
    OMPI_SCALAR_LONG_DOUBLE,
    OMPI_SCALAR_QUAD,
    OMPI_SCALAR_HALF_COMPLEX,
    OMPI_SCALAR_FLOAT_COMPLEX,
    OMPI_SCALAR_DOUBLE_COMPLEX,
    OMPI_SCALAR_LONG_DOUBLE_COMPLEX,
    OMPI_SCALAR_QUAD_COMPLEX,
    OMPI_SCALAR_SHORT_INT,
    OMPI_SCALAR_INT_INT,
    OMPI_SCALAR_LONG_INT,
    OMPI_SCALAR_FLOAT_INT,
    OMPI_SCALAR_DOUBLE_INT,
    OMPI_SCALAR_LONG_DOUBLE_INT,
    OMPI_SCALAR_FLOAT_FLOAT,
    OMPI_SCALAR_DOUBLE_DOUBLE,
    OMPI_SCALARS
} ompi_scalar_t;

/* What a predefined type means, which decides the operators that apply to it. One bit each. */
typedef enum {
    OMPI_FAMILY_OPAQUE = 1,
    OMPI_FAMILY_BYTE = 2,
    OMPI_FAMILY_LOGICAL = 4,
    OMPI_FAMILY_INTEGER = 8,
    OMPI_FAMILY_REAL = 16,
    OMPI_FAMILY_COMPLEX = 32,
    OMPI_FAMILY_PAIR = 64,
} ompi_family_t;

/* IEEE binary128. */
#if __LDBL_MANT_DIG__ == 113
typedef long double ompi_quad_t;
#else
typedef __float128 ompi_quad_t;
#endif

/* Types may be nested this deep, which bounds the recursion of commit and free. */
enum { OMPI_DATATYPE_MAX_DEPTH = 4096 };

struct ompi_datatype {
    ompi_object_t object;
    int64_t size; /* bytes of data in one item */
    int64_t lower_bound;
    int64_t extent;
    int64_t true_lower_bound;
    int64_t true_extent;
    bool committed;
    bool contiguous; /* one item is one run of bytes, in order */
    bool dense;      /* so is any number of items */
    bool monotonic;  /* within one item, no element starts before the one before it does */
    bool ascending;  /* nor before that one ends */
    bool predefined; /* named, or one of the unnamed types that users must not free */

    const ompi_layout_t *layout; /* once committed; it lives as long as the type */
    /* The predefined type that all the data consists of: itself if it is named, and a pair type counts as one.
     * NULL if there are several, or if a struct has no members. It is a named type, so its handle means the same in
     * every process. */
    ompi_datatype_t *element;
    int64_t elements;      /* basic elements in one item; a pair has two */
    int64_t external_size; /* of one item in external32 */
    ompi_scalar_t scalar;  /* of a named type */
    ompi_family_t family;  /* of a named type */

    /* The rest belongs to ompi/datatype. */
    bool marked;       /* the bounds were set explicitly, here or in a part */
    uint8_t alignment; /* the strictest of any element */
    uint16_t depth;    /* of nesting */
    int combiner;      /* with the next five, the constructor's arguments; see recipe.h */
    bool large;
    int64_t number_count;
    int64_t type_count;
    int64_t *numbers;
    ompi_datatype_t **types;
    int64_t last_element; /* its displacement */
    uint64_t commit;      /* the last commit that came by, and where it noted this type's piece */
    size_t commit_note;
};

/* Creates the predefined types; later calls do nothing. */
void ompi_datatype_init(void);

/* The object of a constant such as MPI_BYTE. */
static inline ompi_datatype_t *ompi_datatype_predefined(MPI_Datatype handle)
{
    return ompi_handle_predefined(handle);
}

/* Gives the type its layout, unless it has one. */
OPAL_MUST_CHECK int ompi_datatype_commit(ompi_datatype_t *type);

/* To be called before one of the user's references is revoked: with the last one go the attributes. */
OPAL_MUST_CHECK int ompi_datatype_retire(ompi_datatype_t *type);

/* The number of basic elements in the first `bytes` bytes of a stream of items, or -1 if those end inside one. */
int64_t ompi_datatype_count_elements(const ompi_datatype_t *type, int64_t bytes);

#endif
