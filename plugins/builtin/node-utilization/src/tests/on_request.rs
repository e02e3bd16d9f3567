use super::*;

fn collect_with(host: &FakeHost, collector: &str) -> Collected {
    let config = format!(r#"{{"more-collectors": ["{collector}"]}}"#);
    host.start::<NodeUtilization>(&config).unwrap().collect().unwrap()
}

fn write_sockets(host: &FakeHost, table: &str, rows: &[&str]) {
    let rows: String =
        rows.iter().map(|row| format!(" 0: 0100007F:0050 00000000:0000 {row} 0\n")).collect();
    host.write(
        &format!("/proc/1/net/{table}"),
        format!("sl local rem st tx_queue rx_queue\n{rows}"),
    );
}

#[test]
fn tcp_sockets_are_counted_over_both_versions_of_ip_and_only_on_request() {
    let host = fake_host();
    write_sockets(&host, "tcp", &["01 00000010:00000001", "0A 00000000:00000002", "00 0:0"]);
    write_sockets(&host, "tcp6", &["01 00000100:00000000", "FF 0:0"]);
    assert_eq!(collect(&host).count("node_tcp_connection_states", &[]), 0);
    let collected = collect_with(&host, "tcpstat");
    let served = ["established", "listen", "tx_queued_bytes", "rx_queued_bytes"]
        .map(|state| collected.value("node_tcp_connection_states", &[("state", state)]));
    assert_eq!(served, [2.0, 1.0, 272.0, 3.0].map(Some));
    assert_eq!(collected.count("node_tcp_connection_states", &[]), 4);
}

#[test]
fn a_table_that_is_too_large_costs_only_the_sums_that_need_it() {
    let host = fake_host();
    for table in ["tcp", "tcp6", "udp", "udp6"] {
        write_sockets(&host, table, &["07 00000000:00000005"]);
    }
    host.fail("/proc/1/net/tcp", ErrorKind::TooLarge);
    host.fail("/proc/1/net/udp", ErrorKind::TooLarge);
    let collected = collect_with(&host, "tcpstat");
    assert_eq!(collected.count("node_tcp_connection_states", &[]), 0);
    assert_eq!(collected.value("node_udp_queues", &[("queue", "rx")]), Some(5.0));
    assert_eq!(collected.warnings().len(), 2);
}

#[test]
fn interrupts_keep_their_cpus_while_one_is_offline() {
    let host = fake_host();
    host.write("/proc/interrupts", "  CPU0  CPU2\n 9:  0  7  IO-APIC  9-fasteoi  acpi\nERR:  1\n");
    let collected = collect_with(&host, "interrupts");
    let labels = [("cpu", "2"), ("type", "9"), ("info", "IO-APIC"), ("devices", "9-fasteoi acpi")];
    assert_eq!(collected.value("node_interrupts_total", &labels), Some(7.0));
    assert_eq!(collected.count("node_interrupts_total", &[]), 2);
}

#[test]
fn a_large_machine_loses_its_zero_counts_of_interrupts_and_then_the_last_ones() {
    let host = fake_host();
    let served = |others: &str| {
        let header: String = (0..200).map(|cpu| format!(" CPU{cpu}")).collect();
        let rows = (0..300).map(|irq| format!("\n{irq}: 1 {}MSI queue", others.repeat(199)));
        host.write("/proc/interrupts", header + &rows.collect::<String>());
        let collected = collect_with(&host, "interrupts");
        (collected.count("node_interrupts_total", &[]), collected.warnings().len())
    };
    assert_eq!([served("0 "), served("5 ")], [(300, 0), (40_000, 1)]);
}

#[test]
fn processes_that_are_hidden_are_not_counted_as_few() {
    let host = fake_host();
    host.write("/proc/70/stat", format!("70 (gaugebox) R {}1 0\n", "0 ".repeat(16)));
    assert_eq!(collect_with(&host, "processes").value("node_processes_pids", &[]), Some(1.0));
    host.write("/proc/self/mountinfo", "2 1 0:4 / /proc rw - proc proc rw,hidepid=invisible\n");
    let collected = collect_with(&host, "processes");
    assert_eq!(collected.value("node_processes_pids", &[]), None);
    assert!(collected.warnings().iter().any(|line| line.contains("processes cannot be counted")));
}

#[test]
fn a_collector_that_could_not_read_something_has_no_success() {
    let host = fake_host();
    host.fail("/proc/vmstat", ErrorKind::Denied);
    host.fail("/sys/devices/system/cpu/isolated", ErrorKind::Denied);
    let success = "node_scrape_collector_success";
    assert_eq!(collect(&host).count(success, &[]), 0);
    let collected = collect_with(&host, "scrape");
    let served = ["vmstat", "cpu", "meminfo", "zfs"]
        .map(|collector| collected.value(success, &[("collector", collector)]));
    assert_eq!(served, [Some(0.0), Some(0.0), Some(1.0), None]);
    assert_eq!(
        collected.count("node_scrape_collector_duration_seconds", &[("collector", "cpu")]),
        1
    );
}
