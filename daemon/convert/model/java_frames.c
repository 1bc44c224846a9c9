#include "convert/model/java_frames.h"

#include "base/text.h"

#include <fnmatch.h>

#define CONCURRENT "java.util.concurrent."
/* Where the JVM's own threads wait for work. */
#define SERVICE_FUNCTIONS                                                                           \
	"@(CompileQueue::get|VMThread::wait_for_operation|WatcherThread::sleep|"                    \
	"@(Service|Notification|MonitorDeflation)Thread::*_entry|signal_thread_entry|"              \
	"attach_listener_thread_entry|NMethodSweeper::sweeper_loop|*::worker_@(wait_for|run)_task|" \
	"@(WorkerThread|GangWorker)::@(run|loop)|*Thread::run_service)*"

static const char *const waiting_methods[JAVA_WAIT_NONE] = {
	[JAVA_WAIT_LOCK] = CONCURRENT "locks.ReentrantLock[.$]*",
	[JAVA_WAIT_READ_WRITE_LOCK] = CONCURRENT "locks.@(ReentrantReadWriteLock|StampedLock)[.$]*",
	[JAVA_WAIT_SEMAPHORE] = CONCURRENT "Semaphore.*",
	[JAVA_WAIT_SLEEP] = "java.lang.Thread.sleep*",
	[JAVA_WAIT_WORK] = "@(" CONCURRENT "@(ThreadPoolExecutor.getTask|ForkJoinPool.awaitWork|DelayScheduler.loop)|"
			   "java.lang.ref.@(Reference.waitForReferencePendingList|*ReferenceQueue.remove*))",
	[JAVA_WAIT_JOIN] =
		"@(java.lang.@(Thread.join|ProcessImpl.waitFor)|" CONCURRENT
		"@(@(FutureTask|ForkJoinTask).awaitDone|CompletableFuture.@(waiting|timed)Get|*.awaitTermination))",
	[JAVA_WAIT_BARRIER] = CONCURRENT "@(CountDownLatch|CyclicBarrier|Phaser).*",
	[JAVA_WAIT_CONDITION] =
		"@(java.lang.Object.wait*|" CONCURRENT "@(locks.*$ConditionObject.await*|*Queue.@(take|poll)))",
	[JAVA_WAIT_OWN_LOCK] = CONCURRENT "locks.AbstractQueued*Synchronizer.acquire*",
	[JAVA_WAIT_PARK] = "jdk.internal.misc.Unsafe.park",
};

/* The stubs tell of a monitor even if libjvm.so is stripped, except in the interpreter. */
static const char *const waiting_functions[JAVA_WAIT_NONE] = {
	[JAVA_WAIT_SAFEPOINT] = "@(SafepointSynchronize::block|VMThread::@(execute|wait_until_executed))*",
	[JAVA_WAIT_MONITOR] = "@(ObjectMonitor::enter*|*monitorenter*|*complete_monitor_locking*)",
	[JAVA_WAIT_WORK] = (SERVICE_FUNCTIONS),
	[JAVA_WAIT_JOIN] = "Threads::destroy_vm*",
};

static bool is_of_jvm(const char *module)
{
	return STRING_IS_ONE_OF(module, "libjvm.so", JAVA_STUBS_MODULE);
}

bool java_frame_is_of_platform(const char *module, const char *function)
{
	if (!strcmp(module, JAVA_METHODS_MODULE))
		return !fnmatch("@(java|javax|jdk|sun).*", function, FNM_EXTMATCH) || strstr(function, "$$Lambda");
	return is_of_jvm(module) || STRING_IS_ONE_OF(module, "libjava.so", "libjli.so", "libnio.so", "libnet.so",
						     "libzip.so", "libjimage.so");
}

enum java_wait java_frame_wait(const char *module, const char *function)
{
	const char *const *patterns = is_of_jvm(module) ? waiting_functions : waiting_methods;

	if (!is_of_jvm(module) && strcmp(module, JAVA_METHODS_MODULE) != 0)
		return JAVA_WAIT_NONE;
	for (enum java_wait wait = 0; wait < JAVA_WAIT_NONE; wait++)
		if (patterns[wait] && !fnmatch(patterns[wait], function, FNM_EXTMATCH))
			return wait;
	return JAVA_WAIT_NONE;
}
