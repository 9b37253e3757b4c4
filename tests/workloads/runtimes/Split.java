import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.zip.Deflater;

/**
 * Splits its CPU time among three methods, and prints the nanoseconds that each took.
 *
 * <p>With an argument it prints "ready", and begins once it can read the FIFO of that name.
 */
public class Split {
    static final String[] NAMES = {"light", "natively", "heavy"};
    static final byte[] TEXT = new byte[300_000];
    static long sink;

    static long step(long state) {
        return state * 6364136223846793005L + 1442695040888963407L;
    }

    static void light() {
        for (int i = 0; i < 1_500_000; i++) sink = step(sink) >>> 1;
    }

    static void natively() {
        Deflater deflater = new Deflater();
        deflater.setInput(TEXT);
        deflater.finish();
        sink += deflater.deflate(new byte[TEXT.length]);
        deflater.end();
    }

    static void heavy() {
        Map<String, Integer> counts = new HashMap<>();
        for (int i = 0; i < 100_000; i++) counts.merge("key" + i % 1000, 1, Integer::sum);
        sink += counts.size();
    }

    static void run(long nanoseconds) {
        ThreadMXBean clock = ManagementFactory.getThreadMXBean();
        Runnable[] parts = {Split::light, Split::natively, Split::heavy};
        long[] taken = new long[parts.length];
        while (taken[0] + taken[1] + taken[2] < nanoseconds) {
            for (int i = 0; i < parts.length; i++) {
                long start = clock.getCurrentThreadCpuTime();
                parts[i].run();
                taken[i] += clock.getCurrentThreadCpuTime() - start;
            }
        }
        for (int i = 0; i < parts.length; i++) System.out.println(NAMES[i] + " " + taken[i]);
    }

    public static void main(String[] arguments) throws Exception {
        if (arguments.length > 0) {
            // So that much is compiled before anyone attaches.
            for (int i = 0; i < 20; i++) heavy();
            System.out.println("ready");
            Files.readString(Path.of(arguments[0]));
        }
        run(2_000_000_000L);
    }
}
