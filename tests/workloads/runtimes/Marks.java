import java.util.stream.Collectors;

/**
 * Calls sched_yield from one stack, for so long that it is interpreted, compiled and inlined. It
 * prints that stack as Java itself sees it.
 */
public class Marks {
    static long sink;

    static void mark(boolean prints) {
        if (prints) {
            String stack = StackWalker.getInstance().walk(frames -> frames.skip(1)
                .map(frame -> frame.getClassName() + "." + frame.getMethodName() + " "
                    + frame.getFileName() + ":" + frame.getLineNumber())
                .collect(Collectors.joining(";")));
            System.out.println(stack);
        }
        Thread.yield();
    }

    interface Shape {
        void measure(boolean prints);
    }

    static class Circle implements Shape {
        public void measure(boolean prints) {
            sink++;
            größe(3, prints);
        }
    }

    static void größe(int depth, boolean prints) {
        if (depth > 0) {
            größe(depth - 1, prints);
        } else {
            mark(prints);
        }
    }

    public static void main(String[] arguments) throws InterruptedException {
        Shape shape = new Circle();
        for (int i = 0; i < 200_000; i++) {
            shape.measure(i == 0);
        }
        // What a frame means is read from the JVM, a little after the sample.
        Thread.sleep(1500);
    }
}
