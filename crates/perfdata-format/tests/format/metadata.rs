//! Attributes and features come back as they were written.

use perfdata_format::*;

use super::*;

fn attr(words: [u64; 20]) -> Attr {
    let mut attr = Attr::default();
    [attr.config, attr.sample_period, attr.config1, attr.config2, attr.sample_regs_user] =
        *words.first_chunk().unwrap();
    [attr.sample_regs_intr, attr.sig_data, attr.config3, attr.config4] =
        *words[5..].first_chunk().unwrap();
    [
        attr.kind.0,
        attr.wakeup_events,
        attr.bp_type,
        attr.sample_stack_user,
        attr.aux_watermark,
        attr.aux_sample_size,
        attr.aux_action,
    ] = std::array::from_fn(|index| words[9 + index] as u32);
    (attr.clockid, attr.sample_max_stack) = (words[16] as i32, words[17] as u16);
    (attr.flags, attr.precise_ip) = (AttrFlags::from_bits_truncate(words[18]), words[19] as u8 & 3);
    attr
}

fn features(text: &str, n: u32) -> Features {
    let (text, wide, bytes) = (|| text.to_owned(), u64::from(n) << 8, || vec![n as u8; 16]);
    let capabilities = vec![Capability { name: text(), value: "1".into() }];
    let mut topology = CpuTopology::default();
    (topology.sockets, topology.cores, topology.dies) = (vec![text()], vec![], vec![text()]);
    (topology.core_and_socket_ids, topology.die_ids) = (vec![(0, -1), (1, 2)], vec![3, 4]);
    let mut features = Features::default();
    [
        features.hostname,
        features.os_release,
        features.version,
        features.arch,
        features.cpu_description,
        features.cpu_id,
    ] = std::array::from_fn(|index| Some(format!("{}{index}", text())));
    [features.total_memory, features.clock_resolution, features.directory_format] =
        [wide, 2, 1].map(Some);
    features.tracing_data = Some(bytes());
    features.cpu_topology = Some(topology);
    features.cpu_count = Some(CpuCount { available: 2, online: 1 });
    features.auxtrace_index = Some(vec![AuxtraceLocation { offset: wide, size: 1 }]);
    features.command_line = Some(vec![text(), String::new()]);
    features.numa_nodes =
        Some(vec![NumaNode { number: n, total_memory: wide, free_memory: 1, cpus: text() }]);
    features.pmu_mappings = Some(vec![PmuMapping { kind: n, name: text() }]);
    features.groups = Some(vec![Group { name: text(), leader: 0, members: n }]);
    features.caches = Some(Caches {
        version: 1,
        caches: vec![Cache { sets: n, size: text(), ..Cache::default() }],
    });
    features.sample_times = Some(SampleTimes { first: 1, last: wide });
    let nodes = vec![MemoryNode { number: 1, block_count: 65, blocks: vec![wide, 1] }];
    features.memory_topology = Some(MemoryTopology { block_size: wide, nodes });
    features.bpf_programs = Some(vec![BpfProgram { arrays: wide, info: bytes(), data: vec![1] }]);
    features.btf = Some(vec![Btf { id: n, data: bytes() }]);
    features.cpu_capabilities = Some(capabilities.clone());
    features.pmu_capabilities = Some(vec![PmuCapabilities { capabilities, pmu: text() }]);
    features.clock_reference =
        Some(ClockReference { version: 1, clockid: n, wall_time: wide, clock_time: 2 });
    features.hybrid_pmus = Some(vec![HybridPmu { pmu: text(), cpus: "0".into() }]);
    features.elf_machine = Some(ElfMachine { e_machine: 62, e_flags: n });
    features.cache_line_size = Some(n);
    features.other = [(FeatureId::BRANCH_STACK, vec![]), (FeatureId(200), bytes())].into();
    features
}

pub(crate) fn with_every_feature(attr: Attr) -> Metadata {
    let mut metadata = one_event(attr);
    metadata.features = features("text", 3);
    metadata
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn attributes(form in Form::any(), words in prop::array::uniform20(prop_oneof![Just(0), any::<u64>()])) {
        let mut read = open(&form.write(one_event(attr(words)), &[])).metadata().events.clone();
        read[0].attr.size = 0;
        assert_eq!(read, one_event(attr(words)).events);
    }

    #[test]
    fn every_feature(form in Form::any(), text in "[ -~é]{0,70}", number: u32) {
        let mut metadata = addresses();
        metadata.features = features(&text, number);
        // A pipe gives its build IDs as records.
        let entry = BuildIdEntry { cpu_mode: CpuMode::USER, pid: -1, build_id: vec![1; number as usize % 21], filename: text.into() };
        metadata.features.build_ids = (!form.is_pipe).then(|| vec![entry]);
        let mut read = open(&form.write(metadata.clone(), &[])).metadata().features.clone();
        assert_eq!(read.compression.take().is_some(), form.is_compressed);
        assert_eq!(read, metadata.features);
    }
}
