-- The functions whose share of the time grew most from the version `old` to the version `new`.
-- Shares are compared, as the two versions need not run on equally many hosts.
WITH shares AS (
    SELECT version,
           coalesce(frames[1].function, '[unknown]') AS function,
           100 * sum(nanoseconds) / sum(sum(nanoseconds)) OVER (PARTITION BY version) AS percent
    FROM profile
    WHERE version IN (getvariable('old'), getvariable('new'))
    GROUP BY 1, 2
)
SELECT function,
       round(sum(if(version = getvariable('new'), percent, -percent)), 2) AS points
FROM shares
GROUP BY function
ORDER BY points DESC, function
LIMIT 20;
