import java.util.HashMap;
import java.util.Map;
import java.util.regex.Pattern;

/** Prints "ready", and then counts words until it is killed. */
public class Busy {
    static final Pattern SPACES = Pattern.compile("\\s+");
    static long sink;

    static void countWords(int round) {
        StringBuilder text = new StringBuilder();
        for (int i = 0; i < 10_000; i++) text.append(String.format("word%d ", (i + round) % 997));
        Map<String, Integer> counts = new HashMap<>();
        SPACES.splitAsStream(text).forEach(word -> counts.merge(word, 1, Integer::sum));
        sink += counts.size();
    }

    public static void main(String[] arguments) {
        System.out.println("ready");
        for (int round = 0; ; round++) countWords(round);
    }
}
