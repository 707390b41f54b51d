libompi_la_SOURCES += ompi/object/arguments.h ompi/object/error.c ompi/object/error.h ompi/object/handle.c \
    ompi/object/handle.h ompi/object/lock.c ompi/object/lock.h ompi/object/memory.h ompi/object/object.c \
    ompi/object/object.h

include ompi/object/errhandler.mk
libompi_la_SOURCES += ompi/object/search.h
