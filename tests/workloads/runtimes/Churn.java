import java.lang.reflect.Method;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;

/**
 * Runs classes that differ only in name, one after the other, and has each unloaded. It prints each
 * name, with the times between which it ran.
 */
public class Churn extends ClassLoader {
    static void runOnce(String original, int number) throws Exception {
        String name = "Brief" + number;
        byte[] bytes = original.replace("Brief00", name).getBytes(StandardCharsets.ISO_8859_1);
        Method spin = new Churn().defineClass(name, bytes, 0, bytes.length).getMethod("spin");
        spin.setAccessible(true);
        long start = System.nanoTime();
        while (System.nanoTime() - start < 400_000_000) spin.invoke(null);
        System.out.println(name + " " + start + " " + System.nanoTime());
    }

    public static void main(String[] arguments) throws Exception {
        String original = Files.readString(Path.of("Brief00.class"), StandardCharsets.ISO_8859_1);
        for (int number = 10; number < 22; number++) {
            runOnce(original, number);
            for (int i = 0; i < 3; i++) System.gc();
        }
    }
}

class Brief00 {
    static long sink;

    public static void spin() {
        for (int i = 0; i < 100_000; i++) sink = sink * 31 + i;
    }
}
