/* The output formats. The client takes their names and endings from this list, and the converter their exporters. */
#pragma once

enum format_traits {
	FORMAT_BINARY = 1,     /* it is not for a terminal */
	FORMAT_SEEKS = 2,      /* its header is written last */
	FORMAT_HOLDS_ROWS = 4, /* it can hold a table or a list of events */
};

/* X(exporter, name, traits, endings...). Of the endings that fit a file's name, the longest counts. */
#define STREAMED_FORMATS(X)                                                  \
	X(pprof_exporter, "pprof", FORMAT_BINARY, ".pb.gz", ".pprof")        \
	X(speedscope_exporter, "speedscope", 0, ".speedscope.json", ".json") \
	X(folded_exporter, "folded", 0, ".folded")                           \
	X(otlp_exporter, "otlp", FORMAT_BINARY, ".otlp")                     \
	X(html_exporter, "html", 0, ".html")                                 \
	X(trace_event_exporter, "trace-event", 0, ".trace.json")             \
	X(perf_exporter, "perf", FORMAT_BINARY | FORMAT_SEEKS, ".data")      \
	X(bundle_exporter, "bundle", FORMAT_BINARY, ".tracectl")             \
	X(text_exporter, "text", FORMAT_HOLDS_ROWS, ".txt")                  \
	X(csv_exporter, "csv", FORMAT_HOLDS_ROWS, ".csv")                    \
	X(jsonl_exporter, "jsonl", FORMAT_HOLDS_ROWS, ".jsonl")

/* A database needs a reading of the source for each of its tables, so it has a job of its own, and no exporter. */
#define OUTPUT_FORMATS(X)   \
	STREAMED_FORMATS(X) \
	X(sqlite_exporter, "sqlite", FORMAT_BINARY, ".sqlite")
