//! What a cgroup's path says of the service, container and pod in it.

const UNIT_ENDINGS: [&str; 2] = [".service", ".scope"];
const CONTAINER_ID_LENGTH: usize = 64;
/// A pod's UID is a UUID, or for a static pod a hash with no dashes.
const POD_UID_LENGTHS: [usize; 2] = [36, 32];

/// Where several are nested, each is the innermost.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CgroupLabels {
    /// systemd's name for it, such as `api.service`.
    pub unit: Option<String>,
    /// The ID that Docker, containerd, CRI-O or Podman gave it, or LXC's name.
    pub container: Option<String>,
    /// Kubernetes' UID. A pod's name is in no cgroup.
    pub pod: Option<String>,
}

impl CgroupLabels {
    /// Those of a path such as `/system.slice/api.service`.
    pub fn of(path: &str) -> Self {
        let is_unit = |name: &&str| UNIT_ENDINGS.iter().any(|ending| name.ends_with(ending));
        Self {
            unit: path.rsplit('/').find(is_unit).map(str::to_owned),
            container: path.rsplit('/').find_map(container).map(str::to_owned),
            pod: path.rsplit('/').filter(|_| path.contains("kubepods")).find_map(pod),
        }
    }
}

/// Of `ID`, `docker-ID.scope`, `….slice:cri-containerd:ID` or `lxc.payload.NAME`.
fn container(name: &str) -> Option<&str> {
    let id = name.trim_end_matches(".scope").rsplit(['-', ':']).next()?;
    let is_id = id.len() == CONTAINER_ID_LENGTH && id.bytes().all(|byte| byte.is_ascii_hexdigit());
    // `conmon` watches a container from outside.
    (is_id && !name.contains("conmon-")).then_some(id).or_else(|| name.strip_prefix("lxc.payload."))
}

/// Of `podUID`, or of `kubepods-burstable-podUID.slice`, where the UID has `_` for `-`.
fn pod(name: &str) -> Option<String> {
    let rest = name.strip_prefix("pod").or_else(|| Some(name.split_once("-pod")?.1))?;
    let uid = rest.split('.').next()?.replace('_', "-");
    let is_uid = uid.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-');
    (is_uid && POD_UID_LENGTHS.contains(&uid.len())).then_some(uid)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_runtimes_paths_are_understood() {
        let (id, uid) = ("0123456789abcdef".repeat(4), "2c48913c-b29f-11e7-9350-020968147796");
        let fill = |text: &str| {
            text.replace("U_ID", &uid.replace('-', "_")).replace("UID", uid).replace("ID", &id)
        };
        for (path, unit, container, pod) in [
            ("/", "", "", ""),
            ("/system.slice/api.service/workers", "api.service", "", ""),
            ("/user.slice/user@1000.service/app.slice/sync.service", "sync.service", "", ""),
            ("/system.slice/docker-ID.scope", "docker-ID.scope", "ID", ""),
            ("/docker/ID/system.slice/cron.service", "cron.service", "ID", ""),
            ("/machine.slice/libpod-ID.scope/container", "libpod-ID.scope", "ID", ""),
            ("/machine.slice/libpod-conmon-ID.scope", "libpod-conmon-ID.scope", "", ""),
            ("/lxc.payload.web/init.scope", "init.scope", "web", ""),
            ("/kubepods/burstable/podUID/ID", "", "ID", "UID"),
            ("/kubepods.slice/kubepods-podU_ID.slice/crio-ID.scope", "crio-ID.scope", "ID", "UID"),
            ("/kubepods-besteffort-podU_ID.slice:cri-containerd:ID", "", "ID", "UID"),
            ("/kubepods/podcasts", "", "", ""),
            ("/tripods/podUID", "", "", ""),
        ] {
            let [unit, container, pod] =
                [unit, container, pod].map(|text| (!text.is_empty()).then(|| fill(text)));
            assert_eq!(
                CgroupLabels::of(&fill(path)),
                CgroupLabels { unit, container, pod },
                "{path}"
            );
        }
    }
}
