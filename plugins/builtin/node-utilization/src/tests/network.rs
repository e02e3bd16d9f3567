use super::*;

fn write_attributes(host: &FakeHost, device: &str, attributes: &[(&str, &str)]) {
    for (name, text) in attributes {
        host.write(&format!("/sys/class/net/{device}/{name}"), format!("{text}\n"));
    }
}

#[test]
fn one_namespace_gives_all_the_protocols_counters() {
    let host = fake_host();
    host.write("/proc/1/net/sockstat", "sockets: used 1\n");
    host.write("/proc/net/sockstat", "sockets: used 2\n");
    host.write("/proc/net/sockstat6", "TCP6: inuse 3\n");
    let sockets = || {
        let collected = collect(&host);
        assert_eq!(collected.warnings(), [""; 0]);
        ["node_sockstat_sockets_used", "node_sockstat_TCP6_inuse"]
            .map(|name| collected.value(name, &[]))
    };
    assert_eq!(sockets(), [Some(1.0), None]);
    // With `hidepid`, even a file that this kernel lacks is refused.
    host.fail("/proc/1/net/sockstat", ErrorKind::Denied);
    host.fail("/proc/1/net/snmp6", ErrorKind::Denied);
    assert_eq!(sockets(), [Some(2.0), Some(3.0)]);
    host.remove("/proc/net");
    assert_eq!(collect(&host).warnings().len(), 2);
}

#[test]
fn odd_protocol_statistics_cost_only_themselves() {
    let host = fake_host();
    host.write(
        "/proc/1/net/snmp",
        "Ip: Forwarding\nTcp: InSegs OutSegs InErrs\nTcp: 7 x\n\nUdp: NoPorts\nUdp: 8 9\nIcmp:",
    );
    host.write("/proc/1/net/snmp6", "6\n6 1\né6é 2\nIp6InOctets\nUdp6NoPorts \t5\n");
    host.write("/proc/1/net/sockstat", "TCP: new 1 orphan -1 mem 2 tw\n:\nUDP inuse 3\n");
    host.write("/proc/1/net/softnet_stat", "0000000a zz\n\n0000000b 00000001 00000002\n");
    let collected = collect(&host);
    for (name, value) in [
        ("node_netstat_Ip_Forwarding", None),
        ("node_netstat_Tcp_InSegs", Some(7.0)),
        ("node_netstat_Tcp_OutSegs", None),
        ("node_netstat_Tcp_InErrs", None),
        ("node_netstat_Udp_NoPorts", Some(8.0)),
        ("node_netstat_Udp6_NoPorts", Some(5.0)),
        ("node_sockstat_TCP_new", None),
        ("node_sockstat_TCP_orphan", Some(-1.0)),
        ("node_sockstat_TCP_mem_bytes", Some(8192.0)),
        ("node_sockstat_TCP_tw", None),
    ] {
        assert_eq!(collected.value(name, &[]), value, "{name}");
    }
    assert_eq!(collected.count("node_softnet_processed_total", &[]), 2);
    assert_eq!(collected.value("node_softnet_dropped_total", &[]), Some(1.0));
}

#[test]
fn protocol_statistics_are_found_again_when_their_columns_or_lines_move() {
    let host = fake_host();
    let mut node = start(&host);
    let mut served = |snmp: &str| {
        host.write("/proc/1/net/snmp", snmp);
        let collected = node.collect().unwrap();
        ["node_netstat_Tcp_InSegs", "node_netstat_Tcp_OutSegs"]
            .map(|name| collected.value(name, &[]).unwrap())
    };
    assert_eq!(served("Tcp: A InSegs B C OutSegs\nTcp: 1 2 3 4 5\n"), [2.0, 5.0]);
    assert_eq!(served("Tcp: A InSegs B C OutSegs\nTcp: 1 6 3 4 7\n"), [6.0, 7.0]);
    assert_eq!(served("Tcp: OutSegs InSegs\nTcp: 8 9\n"), [9.0, 8.0]);
    assert_eq!(served("IcmpMsg: InType3\nIcmpMsg: 1\nTcp: OutSegs InSegs\nTcp: 2 3\n"), [3.0, 2.0]);
}

#[test]
fn tracked_connections_are_process_ones_or_else_the_sysctls() {
    let host = fake_host();
    let value = |name| collect(&host).value(name, &[]);
    host.write("/proc/sys/net/netfilter/nf_conntrack_count", "3\n");
    assert_eq!(value("node_nf_conntrack_entries"), Some(3.0));
    assert_eq!(value("node_nf_conntrack_stat_found"), None);
    host.write("/proc/1/net/stat/nf_conntrack", "entries a found\n10 0 1\n\n10 0 x\n10 0 f\n");
    assert_eq!(value("node_nf_conntrack_entries"), Some(16.0));
    assert_eq!(value("node_nf_conntrack_stat_found"), Some(16.0));
    assert_eq!(value("node_nf_conntrack_stat_search_restart"), None);
}

#[test]
fn an_attribute_that_has_no_value_is_no_warning_but_a_refused_one_always_is() {
    let host = fake_host();
    write_attributes(&host, "eth0", &[("operstate", "down"), ("mtu", "1500"), ("flags", "0x")]);
    write_attributes(&host, "going", &[("mtu", "1500")]);
    host.fail("/sys/class/net/eth0/speed", ErrorKind::Other);
    let collected = collect(&host);
    assert_eq!(collected.value("node_network_up", &[]), Some(0.0));
    assert_eq!(collected.value("node_network_mtu_bytes", &[]), Some(1500.0));
    assert_eq!(collected.value("node_network_speed_bytes", &[]), None);
    assert_eq!(collected.value("node_network_flags", &[]), None);
    assert_eq!(collected.warnings(), [""; 0]);

    host.fail("/sys/class/net/eth0/mtu", ErrorKind::Denied);
    let mut node = start(&host);
    for _ in 0..2 {
        assert_eq!(node.collect().unwrap().warnings().len(), 1);
    }
}

#[test]
fn settings_are_read_when_the_link_changes_or_is_made_again_and_each_minute() {
    let host = fake_host();
    write_attributes(&host, "a", &[("operstate", "up")]);
    write_attributes(&host, "b", &[("operstate", "up"), ("carrier_changes", "1")]);
    let mut node = start(&host);
    let mut served = |mtu| {
        write_attributes(&host, "b", &[("mtu", mtu)]);
        node.collect().unwrap().value("node_network_mtu_bytes", &[]).unwrap()
    };
    assert_eq!(served("1"), 1.0);
    host.remove("/sys/class/net/a");
    assert_eq!(served("2"), 1.0);
    write_attributes(&host, "b", &[("carrier_changes", "3")]);
    assert_eq!(served("3"), 3.0);
    host.advance(Duration::from_mins(1));
    assert_eq!(served("4"), 4.0);
    host.remove("/sys/class/net/b");
    write_attributes(&host, "b", &[("operstate", "up"), ("carrier_changes", "3")]);
    assert_eq!(served("5"), 5.0);
}

#[test]
fn interfaces_are_listed_only_when_the_counters_name_others_and_each_minute() {
    let host = fake_host();
    let set_rows = |names: &[&str]| {
        let row = |name| format!("{name}: {}\n", ["1"; 16].join(" "));
        host.write("/proc/1/net/dev", names.iter().map(row).collect::<String>());
    };
    let make = |name, index, mtu| {
        write_attributes(&host, name, &[("operstate", "up"), ("ifindex", index), ("mtu", mtu)]);
    };
    let mut node = start(&host);
    let mut mtus = || {
        let collected = node.collect().unwrap();
        ["a", "b", "c"].map(|name| collected.value("node_network_mtu_bytes", &[("device", name)]))
    };
    make("b", "1", "10");
    set_rows(&["b"]);
    assert_eq!(mtus(), [None, Some(10.0), None]);
    make("a", "2", "20");
    set_rows(&["b", "a"]);
    assert_eq!(mtus(), [Some(20.0), Some(10.0), None]);

    // One is made again, and one is in another namespace than the counters.
    host.remove("/sys/class/net/a");
    make("a", "3", "30");
    make("c", "4", "40");
    assert_eq!(mtus(), [Some(30.0), Some(10.0), None]);
    host.advance(Duration::from_mins(1));
    assert_eq!(mtus(), [Some(30.0), Some(10.0), Some(40.0)]);
}

#[test]
fn a_slave_that_cannot_be_asked_costs_only_its_bonds_active_count() {
    let host = fake_host();
    host.write("/sys/class/net/bonding_masters", "gone bond0 bond1\n");
    write_attributes(&host, "bond0", &[("bonding/slaves", "left eth0")]);
    write_attributes(&host, "bond1", &[("bonding/slaves", "eth1")]);
    write_attributes(&host, "eth0", &[("bonding_slave/mii_status", "going down")]);
    write_attributes(&host, "eth1", &[("bonding_slave/mii_status", "up")]);
    let collected = collect(&host);
    let of = |master| {
        ["node_bonding_slaves", "node_bonding_active"]
            .map(|name| collected.value(name, &[("master", master)]))
    };
    assert_eq!(of("gone"), [None, None]);
    assert_eq!(of("bond0"), [Some(2.0), None]);
    assert_eq!(of("bond1"), [Some(1.0), Some(1.0)]);
}

#[test]
fn under_hidepid_the_readers_network_is_served_with_a_warning_if_it_is_the_machines() {
    let host = fake_host();
    host.write("/proc/self/mountinfo", "2 1 0:4 / /proc rw - proc proc rw,gid=26,hidepid=2\n");
    host.write("/proc/net/dev", format!("eth0: {}\n", ["1"; 16].join(" ")));
    host.write("/proc/sys/net/netfilter/nf_conntrack_count", "0\n");
    let names = ["node_network_receive_bytes_total", "node_nf_conntrack_entries"];
    for (machines_interface, expected) in [("eth0", [Some(1.0), Some(0.0)]), ("eno1", [None; 2])] {
        write_attributes(&host, machines_interface, &[("operstate", "up")]);
        let collected = collect(&host);
        assert_eq!(names.map(|name| collected.value(name, &[])), expected);
        let [warning] = collected.warnings() else { panic!("{collected:?}") };
        assert!(warning.contains("`hidepid=2`") && warning.contains("in group 26"), "{warning}");
    }
}

#[test]
fn unhandled_packets_are_read_at_each_call_only_once_there_are_some() {
    let host = fake_host();
    host.write("/proc/1/net/dev", format!("eth0: {}\n", ["1"; 16].join(" ")));
    let mut node = start(&host);
    let mut served_after = |count: &str, seconds| {
        host.write("/sys/class/net/eth0/statistics/rx_nohandler", count);
        host.advance(Duration::from_secs(seconds));
        node.collect().unwrap().value("node_network_receive_nohandler_total", &[])
    };
    let served = [("0", 0), ("3", 1), ("4", 60), ("5", 1)].map(|(n, wait)| served_after(n, wait));
    assert_eq!(served, [0.0, 0.0, 4.0, 5.0].map(Some));
}
