/* Threads, their pool, locks and exceptions. */
#include "convert/decode/clr/clr_events.h"
#include "convert/decode/layout_notation.h"

static const struct layout_constant locks[] = {{0, "Managed"}, {1, "Native"}, {0}};
static const struct layout_constant adjustments[] = {
	{0, "Warmup"},	    {1, "Initializing"}, {2, "RandomMove"},	{3, "ClimbingMove"},	    {4, "ChangePoint"},
	{5, "Stabilizing"}, {6, "Starvation"},	 {7, "ThreadTimedOut"}, {8, "CooperativeBlocking"}, {0}};
static const struct layout_constant waits[] = {{0, "Unknown"}, {1, "MonitorWait"}, {0}};
static const struct layout_constant thread_flags[] = {{1, "GCSpecial"}, {2, "Finalizer"}, {4, "ThreadPoolWorker"}, {0}};
static const struct layout_constant exception_flags[] = {
	{1, "HasInnerException"}, {2, "Nested"}, {4, "ReThrown"}, {8, "CorruptedState"}, {16, "CLSCompliant"}, {0}};

static const struct layout_field io_threads[] = {U32("IOThreadCount"), U32("RetiredIOThreads"), CLR_INSTANCE(1), {0}};
static const struct layout_field workers[] = {
	U32("ActiveWorkerThreadCount"), U32("RetiredWorkerThreadCount"), CLR_INSTANCE(0), {0}};
static const struct layout_field work[] = {POINTER("WorkID"), CLR_INSTANCE(0), {0}};
static const struct layout_field overlapped[] = {
	POINTER("NativeOverlapped"), POINTER("Overlapped"), CLR_INSTANCE(0), {0}};
static const struct layout_field thread_id[] = {POINTER("ID"), CLR_INSTANCE(0), {0}};
static const struct layout_field thread[] = {HEX64("ManagedThreadID"),
					     HEX64("AppDomainID"),
					     U32("Flags", .flags = thread_flags),
					     U32("ManagedThreadIndex"),
					     U32("OSThreadID"),
					     CLR_INSTANCE(0),
					     {0}};
static const struct layout_field thread_in_domain[] = {
	HEX64("ManagedThreadID"), HEX64("AppDomainID"), CLR_INSTANCE(0), {0}};
static const struct layout_field handler[] = {
	HEX64("EntryEIP"), HEX64("MethodID"), TEXT16("MethodName"), CLR_INSTANCE(0), {0}};
static const struct layout_field stack[] = {CLR_INSTANCE(0),
					    U16(NULL),
					    U32("FrameCount"),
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
	 LAYOUT_TABLE(DOUBLE("Throughput"), CLR_INSTANCE(0))},
	{CLR_RUNTIME, 55, "ThreadPoolWorkerThreadAdjustment/Adjustment",
	 LAYOUT_TABLE(DOUBLE("AverageThroughput"), U32("NewWorkerThreadCount"), U32("Reason", .constants = adjustments),
		      CLR_INSTANCE(0))},
	{CLR_RUNTIME, 56, "ThreadPoolWorkerThreadAdjustment/Stats",
	 LAYOUT_TABLE(DOUBLE("Duration"), DOUBLE("Throughput"), DOUBLE("ThreadWave"), DOUBLE("ThroughputWave"),
		      DOUBLE("ThroughputErrorEstimate"), DOUBLE("AverageThroughputErrorEstimate"),
		      DOUBLE("ThroughputRatio"), DOUBLE("Confidence"), DOUBLE("NewControlSetting"),
		      U16("NewThreadWaveMagnitude"), CLR_INSTANCE(0))},
	{CLR_RUNTIME, 57, "ThreadPoolWorkerThread/Wait", workers},
	{CLR_RUNTIME, 58, "YieldProcessorMeasurement",
	 LAYOUT_TABLE(CLR_INSTANCE(0), DOUBLE("NsPerYield"), DOUBLE("EstablishedNsPerYield"))},
	{CLR_RUNTIME, 59, "ThreadPoolMinMaxThreads",
	 LAYOUT_TABLE(U16("MinWorkerThreads"), U16("MaxWorkerThreads"), U16("MinIOCompletionThreads"),
		      U16("MaxIOCompletionThreads"), CLR_INSTANCE(0))},
	{CLR_RUNTIME, 60, "ThreadPoolWorkingThreadCount/Start", LAYOUT_TABLE(U32("Count"), CLR_INSTANCE(0))},
	{CLR_RUNTIME, 61, "ThreadPool/Enqueue", work},
	{CLR_RUNTIME, 62, "ThreadPool/Dequeue", work},
	{CLR_RUNTIME, 63, "ThreadPool/IOEnqueue",
	 LAYOUT_TABLE(POINTER("NativeOverlapped"), POINTER("Overlapped"), BOOLEAN32("MultiDequeues"), CLR_INSTANCE(0))},
	{CLR_RUNTIME, 64, "ThreadPool/IODequeue", overlapped},
	{CLR_RUNTIME, 65, "ThreadPool/IOPack", overlapped},
	{CLR_RUNTIME, 70, "Thread/Creating", thread_id},
	{CLR_RUNTIME, 71, "Thread/Running", thread_id},
	{CLR_RUNTIME, 80, "Exception/Start",
	 LAYOUT_TABLE(TEXT16("ExceptionType", .since = 1), TEXT16("ExceptionMessage", .since = 1),
		      POINTER("ExceptionEIP", .since = 1), HEX32("ExceptionHRESULT", .since = 1),
		      U16("ExceptionFlags", .since = 1, .flags = exception_flags), CLR_INSTANCE(1))},
	{CLR_RUNTIME, 81, "Contention/Start",
	 LAYOUT_TABLE(U8("ContentionFlags", .since = 1, .constants = locks), CLR_INSTANCE(1),
		      POINTER("LockID", .since = 2), POINTER("AssociatedObjectID", .since = 2),
		      U64("LockOwnerThreadID", .since = 2))},
	{CLR_RUNTIME, 82, "ClrStack/Walk", stack, CLR_STACK},
	{CLR_RUNTIME, 83, "AppDomainResourceManagement/MemAllocated",
	 LAYOUT_TABLE(HEX64("AppDomainID"), U64("Allocated"), CLR_INSTANCE(0))},
	{CLR_RUNTIME, 84, "AppDomainResourceManagement/MemSurvived",
	 LAYOUT_TABLE(HEX64("AppDomainID"), U64("Survived"), U64("ProcessSurvived"), CLR_INSTANCE(0))},
	{CLR_RUNTIME, 85, "AppDomainResourceManagement/ThreadCreated", thread},
	{CLR_RUNTIME, 86, "AppDomainResourceManagement/ThreadTerminated", thread_in_domain},
	{CLR_RUNTIME, 87, "AppDomainResourceManagement/DomainEnter", thread_in_domain},
	{CLR_RUNTIME, 90, "Contention/LockCreated",
	 LAYOUT_TABLE(POINTER("LockID"), POINTER("AssociatedObjectID"), CLR_INSTANCE(0))},
	{CLR_RUNTIME, 91, "Contention/Stop",
	 LAYOUT_TABLE(U8("ContentionFlags", .constants = locks), CLR_INSTANCE(0), DOUBLE("DurationNs", .since = 1))},
	{CLR_RUNTIME, 250, "ExceptionCatch/Start", handler},
	{CLR_RUNTIME, 251, "ExceptionCatch/Stop", clr_no_fields},
	{CLR_RUNTIME, 252, "ExceptionFinally/Start", handler},
	{CLR_RUNTIME, 253, "ExceptionFinally/Stop", clr_no_fields},
	{CLR_RUNTIME, 254, "ExceptionFilter/Start", handler},
	{CLR_RUNTIME, 255, "ExceptionFilter/Stop", clr_no_fields},
	{CLR_RUNTIME, 256, "Exception/Stop", clr_no_fields},
	{CLR_RUNTIME, 301, "WaitHandleWait/Start",
	 LAYOUT_TABLE(U8("WaitSource", .constants = waits), POINTER("AssociatedObjectID"), CLR_INSTANCE(0))},
	{CLR_RUNTIME, 302, "WaitHandleWait/Stop", clr_instance_only},
	{CLR_RUNDOWN, 0, "ClrStack/Walk", stack, CLR_STACK},
	{CLR_RUNDOWN, 159, "Loader/ThreadDCStop", thread},
	{0},
};
