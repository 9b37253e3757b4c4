-- The data set in `profiles`, as one view: each stack's time on a CPU in each recording.
-- Samples are added up before the join, which so has a row for each stack and not for each sample.
CREATE VIEW profile AS
SELECT host, labels['service'] AS service, labels['version'] AS version, frames, nanoseconds
FROM (
    SELECT recording_id, stack_id, sum(period) AS nanoseconds
    FROM 'profiles/samples/**/*.parquet'
    WHERE unit = 'nanoseconds' AND event NOT IN ('offcpu-time', 'runnable-time')
    GROUP BY ALL
)
JOIN 'profiles/stacks/**/*.parquet' USING (recording_id, stack_id)
JOIN 'profiles/recordings/**/*.parquet' USING (recording_id)
-- A folder that was copied from an agent twice has small recordings beside their merged one.
WHERE recording_id NOT IN (
    SELECT unnest(replaces) FROM 'profiles/recordings/**/*.parquet'
    WHERE recording_id IN (SELECT recording_id FROM 'profiles/samples/**/*.parquet')
);
