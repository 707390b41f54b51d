libopal_la_SOURCES += opal/util/list.h opal/util/text.c opal/util/text.h opal/util/tunable.c opal/util/tunable.h
libopal_la_SOURCES += opal/util/siphash.c opal/util/siphash.h
EXTRA_DIST += opal/util/tunables
libopal_la_SOURCES += opal/util/source.c opal/util/source.h opal/util/ticket.h
