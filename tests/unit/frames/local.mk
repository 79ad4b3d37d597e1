check_PROGRAMS += unit-frames
TESTS += unit-frames
unit_frames_CPPFLAGS = $(unit_cppflags)
unit_frames_LDADD = $(unit_libs)
unit_frames_SOURCES = tests/unit/frames/frames.c
