#!/usr/bin/env perl
# Ranks on two nodes find the interface that works, and a link that fails ends the job and names the node.
# The nodes are network namespaces inside this test's own, and the launcher reaches them without any network.
use v5.36;

use Test::More;

use Osprey::Test::Build;
use Osprey::Test::Files qw(write_file);
use Osprey::Test::Pool;

local $ENV{PATH} = "$ENV{PATH}:/usr/sbin:/sbin";

sub shell ($script) {
    return Osprey::Test::Pool->run(command => [qw(sh -ec), $script]);
}

sub must ($script) {
    my $result = shell($script);
    BAIL_OUT("$script: $result->{output}") if $result->{status} != 0;
    return $result->{output};
}

if (!@ARGV) {
    my $unshare = $> == 0 ? 'unshare --net --mount' : 'unshare --map-root-user --net --mount';
    plan skip_all => 'network namespaces cannot be made here'
        if shell("$unshare sh -ec 'mount -t tmpfs none /run; ip netns add a; ip link add type veth'")->{status} != 0;
    exec split(' ', $unshare), $^X, (map {"-I$_"} @INC), $0, 'inside' or die "cannot run unshare: $!\n";
}

write_file('ssh', qq(#!/bin/sh\nexec ip netns exec "\$1" unshare --uts sh -c "hostname \$1; \$2"\n));
must("chmod +x ssh; mount -t tmpfs none /run; ip link set lo up");
must("mpicc $ENV{TEST_CFLAGS} -I'$ENV{TEST_SOURCE}' '$ENV{TEST_SOURCE}/test/network/exchange.c' -o exchange");

sub fresh_nodes () {
    return must('ip -all netns delete; for n in alpha beta; do ip netns add $n; ip -n $n link set lo up; done');
}

sub bring_up ($node, $interface, $address) {
    my $at_once = $address =~ /:/ ? 'nodad' : '';
    return must("ip -n $node address add $address dev $interface $at_once; ip -n $node link set $interface up");
}

sub add_cable ($interface, $alpha_address, $beta_address) {
    must("ip -n alpha link add $interface type veth peer name $interface netns beta");
    bring_up('alpha', $interface, $alpha_address);
    return bring_up('beta', $interface, $beta_address);
}

# Both nodes get an interface of this name that is up and leads nowhere.
sub add_dead_end ($interface, %addresses) {
    for my $node (keys %addresses) {
        must("ip -n $node link add $interface type veth peer name $interface-end; ip -n $node link set $interface-end up");
        bring_up($node, $interface, $addresses{$node});
    }
    return;
}

sub bytes_received ($interface) {
    return (must('ip netns exec alpha cat /proc/net/dev') =~ /\b$interface: *(\d+)/)[0];
}

sub run_job ($environment, @arguments) {
    return Osprey::Test::Pool->run(
        command     => ['mpirun', '--host', 'alpha,beta', @arguments ? @arguments : qw(-n 2 ./exchange)],
        environment => {OSPREY_LAUNCH_AGENT => "$ENV{TEST_SCRATCH}/ssh", %$environment},
        timeout     => 25 * $ENV{TEST_PATIENCE},
    );
}

sub succeeds ($claim, %environment) {
    my $result = run_job(\%environment);
    return is($result->{status}, 0, $claim) || diag $result->{output};
}

sub fails_saying ($pattern, $claim, @arguments) {
    my $result = run_job({OSPREY_TCP_TIMEOUT => 2}, @arguments);
    ok $result->{status} != 0 && !$result->{timed_out}, "$claim ends the job";
    return like $result->{output}, $pattern, "$claim is reported";
}

# The link loses all that alpha sends for longer than the proof of a deadlock takes.
sub outlasts_a_delay ($network) {
    my $delay  = 'ip route add blackhole 10.1.0.2; (sleep 4; ip route delete blackhole 10.1.0.2) &';
    my $result = run_job({OSPREY_NETWORK => $network}, qw(-n 2 ./exchange late), $delay);
    return is "$result->{status} $result->{output}", '0 ', "a message that is held up on $network is no deadlock";
}

my $MESSAGE_SIZE = 4 << 20;

fresh_nodes();
add_dead_end('docker0', alpha => '172.17.0.1/16', beta => '172.17.0.1/16');
add_dead_end('broken',  alpha => '10.9.0.1/24',   beta => '10.9.0.2/24');
fails_saying(qr/cannot reach rank (?:0 on alpha|1 on beta) at 10\.9\.0\.[12]/, 'a node out of reach');

add_cable('first', '10.1.0.1/24', '10.1.0.2/24');
succeeds('the working interface is found behind a docker0 and one that drops everything');

outlasts_a_delay('tcp');

add_cable('second', '10.2.0.1/24', '10.2.0.2/24');
succeeds('an interface can be chosen', OSPREY_TCP_INTERFACES => 'sec*,first');
cmp_ok bytes_received('second'), '>', $MESSAGE_SIZE, 'and it carries the messages';

fresh_nodes();
add_cable('six', 'fd00::1/64', 'fd00::2/64');
succeeds('IPv6 alone will do');

for my $mode (qw(idle busy)) {
    fresh_nodes();
    add_cable('cable', '10.1.0.1/24', '10.1.0.2/24');
    my $silent = $mode eq 'idle' ? '0 on alpha' : '1 on beta';
    fails_saying(qr/lost the connection to rank $silent/,
        "cutting a link that is $mode", qw(-n 2 ./exchange), $mode, 'ip address flush dev cable');
}

SKIP: {
    skip 'this build has no libfabric', 4 if !Osprey::Test::Build->new->has('libfabric');
    fresh_nodes();
    add_cable('cable', '10.1.0.1/24', '10.1.0.2/24');

    # libfabric passes over an interface until the kernel has noticed its carrier.
    must('for n in alpha beta; do until ip -n $n link show cable | grep -q "state UP"; do sleep 0.1; done; done');
    local $ENV{FI_PROVIDER} = 'tcp';
    succeeds('libfabric carries messages between nodes', OSPREY_NETWORK => 'libfabric');
    outlasts_a_delay('libfabric');
    fails_saying(qr/if the nodes differ, set OSPREY_NETWORK=tcp/,
        'a mix of networks', qw(-n 1 ./exchange : -n 1 env OSPREY_NETWORK=libfabric ./exchange));
}

done_testing;
