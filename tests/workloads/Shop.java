// Java threads whose stacks, shares of the CPU and locks are known. The first argument chooses what they do.
package shop;

import java.lang.management.ManagementFactory;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.locks.ReentrantLock;

public class Shop {
    static final Object till = new Object();
    static final ReentrantLock door = new ReentrantLock();
    static volatile long sink;

    public static void main(String[] arguments) throws Exception {
        switch (arguments[0]) {
            case "shares" -> shares(Long.parseLong(arguments[1]) * 1_000_000);
            case "marks" -> marks();
            case "blocked" -> blocked();
            case "locks" -> locks();
            case "work" -> System.out.println(work(300));
            case "serve" -> work(Integer.MAX_VALUE);
            default -> tick();
        }
    }

    // A test goes on when it has captured what it wants, so that the capture can ask a JVM that is still there.
    static void pause(String state) throws Exception {
        System.out.println(state);
        System.in.read();
    }

    static long fibonacci(int n) {
        return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
    }

    static void calculate() {
        sink = fibonacci(30);
    }

    static void allocate() {
        List<String> names = new ArrayList<>();
        for (int i = 0; i < 40_000; i++) names.add("item " + i);
        names.sort(null);
        sink = names.size();
    }

    static void copy() {
        byte[] from = new byte[1 << 16], to = new byte[1 << 16];
        for (int i = 0; i < 1000; i++) System.arraycopy(from, i, to, 0, from.length - i);
        sink = to[0];
    }

    // Gives the milliseconds that it has taken.
    static long work(int rounds) {
        long start = System.nanoTime();
        for (int round = 0; round < rounds; round++) {
            calculate();
            allocate();
            copy();
        }
        return (System.nanoTime() - start) / 1_000_000;
    }

    // Prints the percentage of this thread's time that each of three methods has had.
    static void shares(long totalNs) throws Exception {
        var clock = ManagementFactory.getThreadMXBean();
        int[] percents = {50, 30, 20};
        long[] spent = new long[3];
        pause("ready");
        for (int part = 0; part < 3; part++) {
            long start = clock.getCurrentThreadCpuTime();
            while (spent[part] < totalNs * percents[part] / 100) {
                if (part == 0) calculate();
                else if (part == 1) allocate();
                else copy();
                spent[part] = clock.getCurrentThreadCpuTime() - start;
            }
        }
        long sum = spent[0] + spent[1] + spent[2];
        pause("done " + sum / 1000 + " " + spent[0] * 100 / sum + " " + spent[1] * 100 / sum + " " + spent[2] * 100 / sum);
    }

    // Makes a system call, and prints the callers as the JVM sees them.
    static void mark() {
        Thread.yield();
        StackTraceElement[] frames = new Throwable().getStackTrace();
        StringBuilder line = new StringBuilder("mark");
        for (int i = 1; i < frames.length; i++) {
            line.append(' ').append(frames[i].getClassName()).append('.').append(frames[i].getMethodName());
            line.append(':').append(Math.max(frames[i].getLineNumber(), 0));
        }
        System.out.println(line);
    }

    static class Price {
        int amount() {
            return 1;
        }
    }

    // Loading this class deoptimizes the frames that took Price to have no subclass.
    static class Discount extends Price {
        static {
            mark();
        }

        int amount() {
            return 0;
        }
    }

    static Price price = new Price();

    static void visit(int step) throws Exception {
        if (step == 1) mark();
        if (step == 2) Class.forName("shop.Shop$Discount");
    }

    static int inner(int step) throws Exception {
        visit(step);
        return price.amount();
    }

    static int middle(int step) throws Exception {
        int amount = inner(step);


        // These lines put a step of more than seven into the table of lines, which then takes a longer form.






        return amount + inner(step & 1);
    }

    static int outer(int step) throws Exception {
        return middle(step) + 1;
    }

    static void marks() throws Exception {
        pause("ready");
        sink = outer(1);
        for (int i = 0; i < 200_000; i++) sink = outer(i == 199_999 ? 1 : 0);
        sink = outer(2);
        pause("done");
    }

    interface Job {
        void run() throws Exception;
    }

    static Thread start(String name, Job job) {
        Thread thread = new Thread(name) {
            public void run() {
                try {
                    job.run();
                } catch (Exception exception) {
                    throw new IllegalStateException(exception);
                }
            }
        };
        thread.setDaemon(true);
        thread.start();
        return thread;
    }

    static void pay(int ms) throws Exception {
        synchronized (till) { Thread.sleep(ms); }
    }

    static void enter(int ms) throws Exception {
        door.lock();
        try {
            Thread.sleep(ms);
        } finally {
            door.unlock();
        }
    }

    static void awaitDelivery() throws Exception {
        Object delivery = new Object();
        synchronized (delivery) {
            while (true) delivery.wait();
        }
    }

    static List<Thread> startIdleThreads() throws Exception {
        List<Thread> threads = new ArrayList<>();
        ExecutorService pool = Executors.newFixedThreadPool(1, task -> {
            Thread thread = new Thread(task, "shop-pool");
            thread.setDaemon(true);
            threads.add(thread);
            return thread;
        });
        pool.submit(() -> {}).get();
        threads.add(start("shop-sleeper", () -> Thread.sleep(Integer.MAX_VALUE)));
        threads.add(start("shop-waiter", Shop::awaitDelivery));
        return threads;
    }

    static void blocked() throws Exception {
        List<Thread> threads = startIdleThreads();
        door.lock();
        synchronized (till) {
            threads.add(start("shop-payer", () -> pay(0)));
            threads.add(start("shop-visitor", () -> enter(0)));
            threads.add(start("shop-latch", () -> new CountDownLatch(1).await()));
            for (Thread thread : threads) while (thread.getState() == Thread.State.RUNNABLE) Thread.sleep(10);
            pause("ready");
            Runtime.getRuntime().halt(0);
        }
    }

    // Three threads contend for each lock.
    static void locks() throws Exception {
        pause("ready");
        startIdleThreads();
        List<Thread> threads = new ArrayList<>();
        for (int i = 0; i < 3; i++) {
            threads.add(start("shop-payer", () -> { for (int n = 0; n < 20; n++) pay(10); }));
            threads.add(start("shop-visitor", () -> { for (int n = 0; n < 20; n++) enter(10); }));
        }
        for (Thread thread : threads) thread.join();
        pause("done");
    }

    static void tick() throws Exception {
        System.out.println("ready");
        while (true) {
            Thread.yield();
            Thread.sleep(20);
        }
    }
}
