package Osprey::Bench::Pages;

# The tables and the chart of the documentation, from rows of Osprey::Bench::Report.
use v5.36;

use Exporter   qw(import);
use List::Util qw(all any max min uniq);

use Osprey::Bench::Report qw(is_peer median geometric_mean format_time);

our @EXPORT_OK = qw(sound_rows cases_of summary_table case_table chart);

# A case is finished at this ratio, or within this multiple of its floor.
my ($GOAL, $AT_FLOOR) = (2, 1.15);

# A peer within this multiple of the best at one distance might be the best at another.
my $CONTENDER = 2;

my %PEER_NAMES = (
    'openmpi-debian' => 'Open MPI 4',
    'openmpi-conda'  => 'Open MPI 5',
    'mpich-debian'   => 'MPICH 4',
    'mpich-conda'    => 'MPICH 5',
    intel            => 'Intel MPI',
);

# Lists of the items that share a key, in the order of first appearance.
sub _grouped ($key_of, @items) {
    my %members;
    push $members{$key_of->($_)}->@*, $_ for @items;
    return @members{uniq map { $key_of->($_) } @items};
}

sub _by_case (@rows) {
    return _grouped(sub ($row) {"$row->{group}\t$row->{case}"}, @rows);
}

sub _contenders ($row) {
    my $median = $row->{median};
    return grep { is_peer($_) && $median->{$_} <= $CONTENDER * $median->{$row->{best}} } keys %$median;
}

sub _is_sound ($row, @contenders) {
    return all { ($row->{times}{$_} // [])->@* >= 3 } 'osprey', @contenders;
}

# The rows in which Osprey and every contender have three samples, in the order of timing. A case that has no such row
# keeps the one with the most samples.
sub sound_rows (@rows) {
    my @kept;
    for my $case (_by_case(sort { $a->{order} <=> $b->{order} } grep { $_->{ratio} } @rows)) {
        my @contenders = uniq map { _contenders($_) } @$case;
        my @sound      = grep     { _is_sound($_, @contenders) } @$case;
        my ($fullest)  = sort     { $b->{times}{osprey}->@* <=> $a->{times}{osprey}->@* } @$case;
        push @kept, @sound ? sort { $b->{distance} cmp $a->{distance} } @sound : $fullest;
    }
    return @kept;
}

sub _over_floor ($row) {
    return $row->{floor} ? $row->{median}{osprey} / $row->{floor} : undef;
}

sub _is_finished ($row) {
    return $row->{ratio} >= $GOAL || ($row->{floor} && _over_floor($row) <= $AT_FLOOR);
}

# Each case as {group, ratio, finished, behind}; its ratio is the mean over its distances.
sub cases_of (@rows) {
    return map {
        +{  group    => $_->[0]{group},
            ratio    => geometric_mean(map { $_->{ratio} } @$_),
            finished => (all { _is_finished($_) } @$_),
            behind   => (any { sprintf('%.2f', $_->{ratio}) < 1 } @$_),
        }
    } _by_case(@rows);
}

sub _table ($head, @lines) {
    my @rule = map { /^>/ ? '---:' : '---' } @$head;
    return join '', map { '| ' . join(' | ', @$_) . " |\n" } [map {s/^>//r} @$head], \@rule, @lines;
}

sub _ratio ($ratio) {
    return defined $ratio ? sprintf $ratio < 10 ? '%.2f' : '%.0f', $ratio : '';
}

sub _time ($ns) {
    return defined $ns ? format_time($ns) =~ s/us$/µs/r : '';
}

sub _summary_line ($title, @cases) {
    my @ratios = map { $_->{ratio} } @cases;
    my @counts = map { my $key = $_; scalar grep { $_->{$key} } @cases } qw(finished behind);
    return [$title, scalar @cases, (map { _ratio($_) } geometric_mean(@ratios), median(@ratios), min(@ratios)), @counts];
}

sub _by_group (@cases) {
    return _grouped(sub ($case) { $case->{group} }, @cases);
}

sub summary_table (@cases) {
    return _table(
        ['Group', '>Cases', '>Mean', '>Median', '>Lowest', '>At 2x or the floor', '>Behind'],
        (map { _summary_line($_->[0]{group}, @$_) } _by_group(@cases)),
        _summary_line('**all**', @cases)
    );
}

# The group has a column if there are several, the distance and the floor if any row has one.
sub case_table (@rows) {
    my @columns = (
        (uniq(map { $_->{group} } @rows) > 1 ? ['Group', sub ($row) { $row->{group} }] : ()),
        ['Case', sub ($row) { $row->{case} }],
        ((any { $_->{distance} ne 'any' } @rows) ? ['Cores', sub ($row) { $row->{distance} }] : ()),
        ['>Osprey', sub ($row) { _time($row->{median}{osprey}) }],
        ['Peer',    sub ($row) { _time($row->{median}{$row->{best}}) . ", $PEER_NAMES{$row->{best}}" }],
        ['>Ratio',  sub ($row) { _ratio($row->{ratio}) }],
        ((any { $_->{floor} } @rows) ? ['>Over floor', sub ($row) { _ratio(_over_floor($row)) }] : ()),
    );
    return _table([map { $_->[0] } @columns], map { my $row = $_; [map { $_->[1]->($row) } @columns] } @rows);
}

# A row of dots for each group, on a logarithmic axis.
sub chart (@cases) {
    my ($width, $left, $right, $top, $pitch) = (760, 130, 60, 56, 28);
    my @ticks  = (0.5, 1, 2, 3, 5, 10, 30, 100);
    my @groups = _by_group(@cases);
    my $bottom = $top + @groups * $pitch;
    my $x_of   = sub ($ratio) {
        my $share = log(min(max($ratio, $ticks[0]), $ticks[-1]) / $ticks[0]) / log($ticks[-1] / $ticks[0]);
        return sprintf '%.1f', $left + $share * ($width - $left - $right);
    };
    my $text  = sub ($x, $y, $anchor, $words) {qq(<text x="$x" y="$y" text-anchor="$anchor">$words</text>)};
    my @parts = (
        '<rect width="100%" height="100%" fill="#fff"/>',
        '<g font-weight="bold">' . $text->(12, 22, 'start', q(The best peer's time over Osprey's)) . '</g>',
        $text->(12, 40, 'start', 'A dot is a case; orange ones are behind. The bar and the figure are the geometric mean.'),
    );
    for my $tick (@ticks) {
        my ($x, $colour) = ($x_of->($tick), $tick == 1 ? '#555' : '#e4e4e4');
        push @parts, qq(<path d="M$x ${top}V$bottom" stroke="$colour"/>),
            $text->($x, $bottom + 16, 'middle', $tick == $ticks[-1] ? "${tick}x or more" : "${tick}x");
    }
    while (my ($place, $group) = each @groups) {
        my $y    = $top + ($place + 0.5) * $pitch;
        my $mean = geometric_mean(map { $_->{ratio} } @$group);
        while (my ($index, $case) = each @$group) {
            push @parts, sprintf '<circle cx="%s" cy="%d" r="3" fill="%s" opacity=".6"/>', $x_of->($case->{ratio}),
                $y + $index * 7 % 15 - 7, $case->{ratio} < 1 ? '#d55e00' : '#0072b2';
        }
        push @parts, sprintf('<path d="M%s %dv22" stroke="#111" stroke-width="2"/>', $x_of->($mean), $y - 11),
            $text->($left - 10,  $y + 4, 'end', $group->[0]{group}),
            $text->($width - 12, $y + 4, 'end', sprintf '%.1fx', $mean);
    }
    my $height = $bottom + 28;
    return join "\n",
        qq(<svg xmlns="http://www.w3.org/2000/svg" width="$width" height="$height" font-family="sans-serif" font-size="12" fill="#222">),
        @parts, "</svg>\n";
}

1;
