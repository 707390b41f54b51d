#!/usr/bin/env perl
# The benchmark compares like with like: medians, at one distance, against the fastest peer.
use v5.36;

use Test::More;

use Osprey::Bench::Pages  qw(sound_rows cases_of summary_table case_table chart);
use Osprey::Bench::Report qw(distance_of load_samples append_samples compare format_report);

sub samples ($case, $name, $version, $distance, @times) {
    my %common = (group => 'g', case => $case, implementation => $name, version => $version, distance => $distance);
    return map { +{%common, ns => $_} } @times;
}

is distance_of(25,  27),  'same-core', 'a very short hop is between threads of a core';
is distance_of(76,  70),  'near',      'a short hop is near';
is distance_of(288, 300), 'far',       'a long hop is far';
is distance_of(76,  288), undef,       'a sample is dropped when the processors moved';

append_samples('kept', samples(qw(a osprey old near 1 1 1 1)), samples(qw(a slow - near 900)));
append_samples(
    'kept',
    samples(qw(a osprey new near 90 100 5000)),
    samples(qw(a fast - near 700 900)),
    samples(qw(a floor - near 50)),
    samples(qw(b osprey new near 10)),
    samples(qw(b osprey new far 400)),
    samples(qw(b fast - far 200)),
);
my @rows = compare(load_samples('kept'));
is_deeply [map { [$_->@{qw(case distance ratio best peers)}] } @rows],
    [[qw(b far 0.5 fast 1/1)], [qw(a near 8 fast 2/2)], [qw(b near), undef, undef, '0/1']],
    'rows are worst first, use the latest build, and never mix distances';

my $report = format_report(0, @rows);
like $report, qr/^g +2\.00 +0\.50 +8\.00$/m, 'means are geometric';
like $report, qr/2\.00 x 50\.0 ns/,          'the floor is shown, and is not taken for a peer';

my @published = sound_rows(
    compare(
        samples(qw(tied osprey new near 100 100 100)),
        samples(qw(tied intel - near 90 90 90)),
        samples(qw(tied mpich-conda - near 900)),
        samples(qw(tied floor-cached - near 200)),
        samples(qw(tied floor-returning - near 95)),
        samples(qw(tied osprey new far 100 100 100)),
        samples(qw(tied mpich-conda - far 900 900 900)),
        samples(qw(short osprey new near 10)),
        samples(qw(short intel - near 16)),
    )
);
like case_table(@published), qr/^\| tied \| near \| 100 ns \| 90.0 ns, Intel MPI \| 0.90 \| 1.05 \|\n\| short /m,
    'the lowest floor counts, and no distance at which the best peer is missing';
like summary_table(cases_of(@published)), qr/^\| g \| 2 \| 1.20 \| 1.25 \| 0.90 \| 1 \| 1 \|$/m, 'a case at its floor may be behind';
is scalar(() = chart(cases_of(@published)) =~ /<circle/g), 2, 'the chart has a dot for each case';

done_testing;
