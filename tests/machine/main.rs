//! The deployment files and the built-ins on a real machine, with systemd, cgroup v2, Docker and a
//! kubelet. `tests/machine.sh` boots that machine, and runs these tests one at a time.

mod cluster;
mod containers;
mod finished;
mod gaugebox;
mod guest;
mod image;
mod kubernetes;
mod manual;
mod package;
