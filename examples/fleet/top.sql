-- The functions with the most time of their own, and how many hosts ran each.
SELECT coalesce(frames[1].function, '[unknown]') AS function,
       sum(nanoseconds) AS nanoseconds,
       count(DISTINCT host) AS hosts
FROM profile
GROUP BY ALL
ORDER BY nanoseconds DESC, function
LIMIT 20;
