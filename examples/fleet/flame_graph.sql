-- The folded stacks of the service `service`, outermost frame first, as flame graph tools read them.
SELECT array_to_string([coalesce(frame.function, '[unknown]') FOR frame IN list_reverse(frames)], ';') AS stack,
       sum(nanoseconds) AS nanoseconds
FROM profile
WHERE service = getvariable('service')
GROUP BY ALL
ORDER BY stack;
