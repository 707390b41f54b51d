libompi_la_SOURCES += ompi/datatype/blocks.c ompi/datatype/builder.c ompi/datatype/builder.h ompi/datatype/commit.c \
    ompi/datatype/create.c ompi/datatype/create.h ompi/datatype/cursor.c ompi/datatype/cursor.h ompi/datatype/data.c \
    ompi/datatype/data.h ompi/datatype/datatype.h ompi/datatype/external.c ompi/datatype/external.h \
    ompi/datatype/fortran.c ompi/datatype/kernels.h ompi/datatype/layout.h ompi/datatype/measure.c \
    ompi/datatype/predefined.c ompi/datatype/predefined.h ompi/datatype/recipe.c ompi/datatype/recipe.h \
    ompi/datatype/signature.c ompi/datatype/translate.c ompi/datatype/tree.h ompi/datatype/vector.h \
    ompi/datatype/windows.c
libompi_la_SOURCES += ompi/datatype/block_size.h ompi/datatype/defined.c ompi/datatype/defined.h
