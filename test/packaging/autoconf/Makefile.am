bin_PROGRAMS = ring
ring_SOURCES = ring.c
