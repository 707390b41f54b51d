libompi_la_SOURCES += ompi/runtime/abi.c ompi/runtime/abi.h \
    ompi/runtime/inquire.c ompi/runtime/inquire.h ompi/runtime/runtime.c ompi/runtime/runtime.h \
    ompi/runtime/session.c ompi/runtime/session.h ompi/runtime/world.c ompi/runtime/world.h
libompi_la_SOURCES += ompi/runtime/caller.c ompi/runtime/caller.h \
    ompi/runtime/portrait.c ompi/runtime/portrait.h ompi/runtime/stall.c ompi/runtime/stall.h
