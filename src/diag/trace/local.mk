libcore_la_SOURCES += src/diag/trace/clocks.c src/diag/trace/clocks.h src/diag/trace/json.c \
	src/diag/trace/json.h src/diag/trace/spans.c src/diag/trace/spans.h src/diag/trace/trace.c \
	src/diag/trace/trace.h
