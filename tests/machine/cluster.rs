//! A Kubernetes cluster whose one node is the guest. The control plane runs here on loopback, where
//! it needs no emulation, and the guest reaches it through an SSH tunnel.

use std::process::Command;

use serde_json::{Value, json};
use support::{Machine, Ran, Server, free_address, repository, wait_for, wait_up_to};

use crate::guest::{Guest, PATIENCE};

/// The node has only an IPv6 address, so that is where the kubelet probes a pod on its network.
pub const NODE_ADDRESS: &str = "fd00::15";
/// The address of the service `kubernetes`.
const API_ADDRESS: &str = "10.96.0.1";

const KUBELET_CONFIG: &str = "
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
cgroupDriver: systemd
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
makeIPTablesUtilChains: false
";

pub struct Cluster {
    /// They are stopped in this order, before their directory goes.
    servers: Vec<Server>,
    pub directory: Machine,
}

impl Cluster {
    pub fn start(guest: &Guest) -> Self {
        let mut cluster = Self { servers: Vec::new(), directory: Machine::bare() };
        let [admin_token, node_token] = [(); 2].map(|()| format!("{:x}", fastrand::u128(..)));
        let tokens = format!(
            "{admin_token},admin,1,system:masters\n{node_token},system:node:guest,2,system:nodes\n"
        );
        cluster.directory.write("tokens.csv", tokens);
        let address = cluster.start_api_server();

        let authority = wait_for(|| {
            std::fs::read(cluster.directory.path("apiserver.crt")).map_err(|why| why.to_string())
        });
        cluster.directory.write("admin.json", kubeconfig(&address, &admin_token));
        wait_for(|| cluster.try_run("kubectl get --raw /readyz"));
        let client = "--kubeconfig=admin.json --leader-elect=false --secure-port=0";
        cluster.spawn("kube-scheduler", client);
        cluster.spawn(
            "kube-controller-manager",
            &format!(
                "{client} --root-ca-file=apiserver.crt \
                 --controllers=daemonset,serviceaccount,root-ca-cert-publisher"
            ),
        );

        guest.write("/etc/kubernetes/apiserver.crt", authority);
        guest.write("/etc/kubernetes/node.json", kubeconfig(API_ADDRESS, &node_token));
        cluster.start_node(guest, &address);
        cluster
    }

    /// Starts it with its store, and gives its address.
    fn start_api_server(&mut self) -> String {
        let [store, peers, address] = [(); 3].map(|()| free_address());
        self.spawn(
            "etcd",
            &format!(
                "--listen-client-urls=http://{store} --advertise-client-urls=http://{store} \
                 --listen-peer-urls=http://{peers} --log-level=error --logger=zap"
            ),
        );
        let key = rcgen::KeyPair::generate().unwrap();
        self.directory.write("accounts.key", key.serialize_pem());
        self.directory.write("accounts.pub", key.public_key_pem());
        let (host, port) = address.split_once(':').unwrap();
        self.spawn(
            "kube-apiserver",
            &format!(
                "--etcd-servers=http://{store} --bind-address={host} --secure-port={port} \
                 --cert-dir=. --token-auth-file=tokens.csv --authorization-mode=Node,RBAC \
                 --advertise-address={API_ADDRESS} --endpoint-reconciler-type=none \
                 --service-cluster-ip-range={API_ADDRESS}/24 \
                 --service-account-issuer=https://kubernetes.default.svc \
                 --service-account-key-file=accounts.pub \
                 --service-account-signing-key-file=accounts.key"
            ),
        );
        address
    }

    fn start_node(&mut self, guest: &Guest, api_server: &str) {
        guest.write("/etc/kubernetes/kubelet.yml", KUBELET_CONFIG);
        // The cluster has no DNS, and a pod on the node's network gets the node's /etc/hosts.
        guest.run(&format!(
            "ip address replace {API_ADDRESS}/32 dev lo
             ip address replace {NODE_ADDRESS}/128 dev lo
             echo {API_ADDRESS} kubernetes.default.svc >> /etc/hosts"
        ));
        let tunnel = format!("{API_ADDRESS}:443:{api_server}");
        let mut ssh = guest.ssh();
        self.servers.push(Server::spawn(ssh.args(["-nNS", "none", "-R", &tunnel]), ""));
        guest.run(&format!(
            "systemd-run --unit=kubelet kubelet --kubeconfig=/etc/kubernetes/node.json \
             --config=/etc/kubernetes/kubelet.yml --node-ip={NODE_ADDRESS}"
        ));
    }

    fn spawn(&mut self, program: &str, arguments: &str) {
        let mut command = self.command(program);
        self.servers.push(Server::spawn(command.args(arguments.split_whitespace()), ""));
    }

    fn command(&self, program: &str) -> Command {
        let programs = repository().join("target/machine/kubernetes/bin");
        let mut command = self.directory.program(program);
        command.env("PATH", format!("{}:/usr/bin:/bin", programs.display()));
        command.env("HOME", self.directory.path("")).env("KUBECONFIG", "admin.json");
        command
    }

    /// Runs a script in which `kubectl` acts as the cluster's administrator.
    pub fn try_run(&self, script: &str) -> Result<String, String> {
        let ran = Ran::of(self.command("sh").args(["-ec", script]));
        if ran.code == Some(0) { Ok(ran.stdout) } else { Err(ran.stdout + &ran.stderr) }
    }

    /// Waits until the one pod of this namespace is ready, and gives it.
    #[track_caller]
    pub fn wait_for_pod(&self, namespace: &str) -> Value {
        wait_up_to(PATIENCE, || {
            let list = self.try_run(&format!("kubectl -n {namespace} get pods -o json"))?;
            let pod = list.parse::<Value>().unwrap()["items"][0].clone();
            let container = &pod["status"]["containerStatuses"][0];
            assert!(container["restartCount"].as_u64() < Some(1), "it was restarted: {container}");
            if container["ready"] == true { Ok(pod) } else { Err(pod["status"].to_string()) }
        })
    }
}

/// It trusts the `apiserver.crt` beside it.
fn kubeconfig(address: &str, token: &str) -> String {
    let server = format!("https://{address}");
    json!({
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{ "name": "test", "cluster": { "server": server, "certificate-authority": "apiserver.crt" } }],
        "users": [{ "name": "test", "user": { "token": token } }],
        "contexts": [{ "name": "test", "context": { "cluster": "test", "user": "test" } }],
        "current-context": "test",
    })
    .to_string()
}
