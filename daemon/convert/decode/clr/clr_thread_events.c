/* Threads, their pool, locks and exceptions. */
#include "convert/decode/clr/clr_events.h"

static const struct layout_constant locks[] = {{0, "Managed"}, {1, "Native"}, {0}};
static const struct layout_constant adjustments[] = {
	{0, "Warmup"},	    {1, "Initializing"}, {2, "RandomMove"},	{3, "ClimbingMove"},	    {4, "ChangePoint"},
	{5, "Stabilizing"}, {6, "Starvation"},	 {7, "ThreadTimedOut"}, {8, "CooperativeBlocking"}, {0}};
static const struct layout_constant waits[] = {{0, "Unknown"}, {1, "MonitorWait"}, {0}};
static const struct layout_constant thread_flags[] = {{1, "GCSpecial"}, {2, "Finalizer"}, {4, "ThreadPoolWorker"}, {0}};
static const struct layout_constant exception_flags[] = {
	{1, "HasInnerException"}, {2, "Nested"}, {4, "ReThrown"}, {8, "CorruptedState"}, {16, "CLSCompliant"}, {0}};

static const struct layout_field io_threads[] = {
	{"IOThreadCount", LAYOUT_U32}, {"RetiredIOThreads", LAYOUT_U32}, CLR_INSTANCE(1), {0}};
static const struct layout_field workers[] = {
	{"ActiveWorkerThreadCount", LAYOUT_U32}, {"RetiredWorkerThreadCount", LAYOUT_U32}, CLR_INSTANCE(0), {0}};
static const struct layout_field work[] = {{"WorkID", LAYOUT_POINTER}, CLR_INSTANCE(0), {0}};
static const struct layout_field overlapped[] = {
	{"NativeOverlapped", LAYOUT_POINTER}, {"Overlapped", LAYOUT_POINTER}, CLR_INSTANCE(0), {0}};
static const struct layout_field thread_id[] = {{"ID", LAYOUT_POINTER}, CLR_INSTANCE(0), {0}};
static const struct layout_field thread[] = {{"ManagedThreadID", LAYOUT_HEX64},
					     {"AppDomainID", LAYOUT_HEX64},
					     {"Flags", LAYOUT_U32, .flags = thread_flags},
					     {"ManagedThreadIndex", LAYOUT_U32},
					     {"OSThreadID", LAYOUT_U32},
					     CLR_INSTANCE(0),
					     {0}};
static const struct layout_field thread_in_domain[] = {
	{"ManagedThreadID", LAYOUT_HEX64}, {"AppDomainID", LAYOUT_HEX64}, CLR_INSTANCE(0), {0}};
static const struct layout_field handler[] = {
	{"EntryEIP", LAYOUT_HEX64}, {"MethodID", LAYOUT_HEX64}, {"MethodName", LAYOUT_TEXT16}, CLR_INSTANCE(0), {0}};
static const struct layout_field stack[] = {CLR_INSTANCE(0),
					    {NULL, LAYOUT_U16},
					    {"FrameCount", LAYOUT_U32},
					    {"Stack", LAYOUT_ARRAY_REST, .members = LAYOUT_OF(LAYOUT_POINTER)},
					    {0}};

const struct clr_event clr_thread_events[] = {
	{CLR_RUNTIME, 44, "IOThreadCreation/Start", io_threads},
	{CLR_RUNTIME, 45, "IOThreadCreation/Stop", io_threads},
	{CLR_RUNTIME, 46, "IOThreadRetirement/Start", io_threads},
	{CLR_RUNTIME, 47, "IOThreadRetirement/Stop", io_threads},
	{CLR_RUNTIME, 50, "ThreadPoolWorkerThread/Start", workers},
	{CLR_RUNTIME, 51, "ThreadPoolWorkerThread/Stop", workers},
	{CLR_RUNTIME, 52, "ThreadPoolWorkerThreadRetirement/Start", workers},
	{CLR_RUNTIME, 53, "ThreadPoolWorkerThreadRetirement/Stop", workers},
	{CLR_RUNTIME, 54, "ThreadPoolWorkerThreadAdjustment/Sample",
	 LAYOUT_TABLE({"Throughput", LAYOUT_DOUBLE}, CLR_INSTANCE(0))},
	{CLR_RUNTIME, 55, "ThreadPoolWorkerThreadAdjustment/Adjustment",
	 LAYOUT_TABLE({"AverageThroughput", LAYOUT_DOUBLE}, {"NewWorkerThreadCount", LAYOUT_U32},
		      {"Reason", LAYOUT_U32, .constants = adjustments}, CLR_INSTANCE(0))},
	{CLR_RUNTIME, 56, "ThreadPoolWorkerThreadAdjustment/Stats",
	 LAYOUT_TABLE({"Duration", LAYOUT_DOUBLE}, {"Throughput", LAYOUT_DOUBLE}, {"ThreadWave", LAYOUT_DOUBLE},
		      {"ThroughputWave", LAYOUT_DOUBLE}, {"ThroughputErrorEstimate", LAYOUT_DOUBLE},
		      {"AverageThroughputErrorEstimate", LAYOUT_DOUBLE}, {"ThroughputRatio", LAYOUT_DOUBLE},
		      {"Confidence", LAYOUT_DOUBLE}, {"NewControlSetting", LAYOUT_DOUBLE},
		      {"NewThreadWaveMagnitude", LAYOUT_U16}, CLR_INSTANCE(0))},
	{CLR_RUNTIME, 57, "ThreadPoolWorkerThread/Wait", workers},
	{CLR_RUNTIME, 58, "YieldProcessorMeasurement",
	 LAYOUT_TABLE(CLR_INSTANCE(0), {"NsPerYield", LAYOUT_DOUBLE}, {"EstablishedNsPerYield", LAYOUT_DOUBLE})},
	{CLR_RUNTIME, 59, "ThreadPoolMinMaxThreads",
	 LAYOUT_TABLE({"MinWorkerThreads", LAYOUT_U16}, {"MaxWorkerThreads", LAYOUT_U16},
		      {"MinIOCompletionThreads", LAYOUT_U16}, {"MaxIOCompletionThreads", LAYOUT_U16}, CLR_INSTANCE(0))},
	{CLR_RUNTIME, 60, "ThreadPoolWorkingThreadCount/Start", LAYOUT_TABLE({"Count", LAYOUT_U32}, CLR_INSTANCE(0))},
	{CLR_RUNTIME, 61, "ThreadPool/Enqueue", work},
	{CLR_RUNTIME, 62, "ThreadPool/Dequeue", work},
	{CLR_RUNTIME, 63, "ThreadPool/IOEnqueue",
	 LAYOUT_TABLE({"NativeOverlapped", LAYOUT_POINTER}, {"Overlapped", LAYOUT_POINTER},
		      {"MultiDequeues", LAYOUT_BOOLEAN32}, CLR_INSTANCE(0))},
	{CLR_RUNTIME, 64, "ThreadPool/IODequeue", overlapped},
	{CLR_RUNTIME, 65, "ThreadPool/IOPack", overlapped},
	{CLR_RUNTIME, 70, "Thread/Creating", thread_id},
	{CLR_RUNTIME, 71, "Thread/Running", thread_id},
	{CLR_RUNTIME, 80, "Exception/Start",
	 LAYOUT_TABLE({"ExceptionType", LAYOUT_TEXT16, .since = 1}, {"ExceptionMessage", LAYOUT_TEXT16, .since = 1},
		      {"ExceptionEIP", LAYOUT_POINTER, .since = 1}, {"ExceptionHRESULT", LAYOUT_HEX32, .since = 1},
		      {"ExceptionFlags", LAYOUT_U16, .since = 1, .flags = exception_flags}, CLR_INSTANCE(1))},
	{CLR_RUNTIME, 81, "Contention/Start",
	 LAYOUT_TABLE({"ContentionFlags", LAYOUT_U8, .since = 1, .constants = locks}, CLR_INSTANCE(1),
		      {"LockID", LAYOUT_POINTER, .since = 2}, {"AssociatedObjectID", LAYOUT_POINTER, .since = 2},
		      {"LockOwnerThreadID", LAYOUT_U64, .since = 2})},
	{CLR_RUNTIME, 82, "ClrStack/Walk", stack, CLR_STACK},
	{CLR_RUNTIME, 83, "AppDomainResourceManagement/MemAllocated",
	 LAYOUT_TABLE({"AppDomainID", LAYOUT_HEX64}, {"Allocated", LAYOUT_U64}, CLR_INSTANCE(0))},
	{CLR_RUNTIME, 84, "AppDomainResourceManagement/MemSurvived",
	 LAYOUT_TABLE({"AppDomainID", LAYOUT_HEX64}, {"Survived", LAYOUT_U64}, {"ProcessSurvived", LAYOUT_U64},
		      CLR_INSTANCE(0))},
	{CLR_RUNTIME, 85, "AppDomainResourceManagement/ThreadCreated", thread},
	{CLR_RUNTIME, 86, "AppDomainResourceManagement/ThreadTerminated", thread_in_domain},
	{CLR_RUNTIME, 87, "AppDomainResourceManagement/DomainEnter", thread_in_domain},
	{CLR_RUNTIME, 90, "Contention/LockCreated",
	 LAYOUT_TABLE({"LockID", LAYOUT_POINTER}, {"AssociatedObjectID", LAYOUT_POINTER}, CLR_INSTANCE(0))},
	{CLR_RUNTIME, 91, "Contention/Stop",
	 LAYOUT_TABLE({"ContentionFlags", LAYOUT_U8, .constants = locks}, CLR_INSTANCE(0),
		      {"DurationNs", LAYOUT_DOUBLE, .since = 1})},
	{CLR_RUNTIME, 250, "ExceptionCatch/Start", handler},
	{CLR_RUNTIME, 251, "ExceptionCatch/Stop", clr_no_fields},
	{CLR_RUNTIME, 252, "ExceptionFinally/Start", handler},
	{CLR_RUNTIME, 253, "ExceptionFinally/Stop", clr_no_fields},
	{CLR_RUNTIME, 254, "ExceptionFilter/Start", handler},
	{CLR_RUNTIME, 255, "ExceptionFilter/Stop", clr_no_fields},
	{CLR_RUNTIME, 256, "Exception/Stop", clr_no_fields},
	{CLR_RUNTIME, 301, "WaitHandleWait/Start",
	 LAYOUT_TABLE({"WaitSource", LAYOUT_U8, .constants = waits}, {"AssociatedObjectID", LAYOUT_POINTER},
		      CLR_INSTANCE(0))},
	{CLR_RUNTIME, 302, "WaitHandleWait/Stop", clr_instance_only},
	{CLR_RUNDOWN, 0, "ClrStack/Walk", stack, CLR_STACK},
	{CLR_RUNDOWN, 159, "Loader/ThreadDCStop", thread},
	{0},
};
