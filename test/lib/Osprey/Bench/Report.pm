package Osprey::Bench::Report;

# Samples, the file that keeps them, and the table of ratios.
use v5.36;

use Exporter   qw(import);
use List::Util qw(first max min reduce sum uniq);

use Osprey::Test::Files qw(read_file);

our @EXPORT_OK = qw(distance_of load_samples append_samples compare format_report is_peer median geometric_mean format_time);

# A sample is a hash with these keys, and a line of tab-separated values in the file.
my @FIELDS = qw(group case implementation version distance ns);

# Upper limits of the cache-line hop, in nanoseconds. A longer one means that the probe was disturbed.
my @DISTANCES = (['same-core' => 35], [near => 120], [far => 1000]);

# The distance of the two processors, if it was the same before and after a sample.
sub distance_of ($hop_before, $hop_after) {
    my $before = first { $hop_before < $_->[1] } @DISTANCES;
    my $after  = first { $hop_after < $_->[1] } @DISTANCES;
    return $before && $after && $before == $after ? $before->[0] : undef;
}

sub load_samples ($path) {
    return if !-e $path;
    my @samples;
    for my $line (split /\n/, read_file($path)) {
        my @values = split /\t/, $line;
        die "$path: not a sample: $line\n" if @values != @FIELDS;
        push @samples, {map { $FIELDS[$_] => $values[$_] } keys @FIELDS};
    }
    return @samples;
}

sub append_samples ($path, @samples) {
    open my $file, '>>', $path or die "cannot write $path: $!\n";
    syswrite $file, join '', map { join("\t", $_->@{@FIELDS}) . "\n" } @samples;
    close $file or die "cannot write $path: $!\n";
    return;
}

sub median (@values) {
    my @sorted = sort { $a <=> $b } @values;
    return ($sorted[$#sorted / 2] + $sorted[@sorted / 2]) / 2;
}

sub is_peer ($name) { return $name !~ /^(?:osprey|floor)/ }

# One row for each case and distance, worst first. Of each implementation, only the version sampled last counts.
sub compare (@samples) {
    my (%latest, %peers, %rows, @rows);
    $latest{join "\t", $_->@{qw(group case implementation)}} = $_->{version} for @samples;
    for my $sample (@samples) {
        my ($group, $case, $name, $distance) = $sample->@{qw(group case implementation distance)};
        next if $sample->{version} ne $latest{"$group\t$case\t$name"};
        my $row = $rows{$group}{$case}{$distance} //= do {
            push @rows, {group => $group, case => $case, distance => $distance, order => scalar @rows};
            $rows[-1];
        };
        push $row->{times}{$name}->@*, $sample->{ns};
        $peers{$group}{$case}{$name} = 1 if is_peer($name);
    }
    for my $row (@rows) {
        my %median  = map { $_ => median($row->{times}{$_}->@*) } keys $row->{times}->%*;
        my @known   = sort keys(($peers{$row->{group}}{$row->{case}} // {})->%*);
        my @present = grep { $median{$_} } @known;
        $row->{floor}  = min(@median{grep {/^floor/} keys %median});
        $row->{median} = \%median;
        $row->{peers}  = @present . '/' . @known;
        $row->{best}   = reduce { $median{$a} <= $median{$b} ? $a : $b } @present;
        $row->{ratio}  = $median{$row->{best}} / $median{osprey} if $row->{best} && $median{osprey};
    }
    my $unranked = 9**9**9;
    my @sorted   = sort { ($a->{ratio} // $unranked) <=> ($b->{ratio} // $unranked) or $a->{order} <=> $b->{order} } @rows;
    return @sorted;
}

sub format_time ($ns) {
    return '-' if !defined $ns;
    my ($scale, $unit) = $ns < 999.5 ? (1, 'ns') : $ns < 999.5e3 ? (1e3, 'us') : $ns < 999.5e6 ? (1e6, 'ms') : (1e9, 's');
    my $value = $ns / $scale;
    return sprintf '%.*f %s', $value < 10 ? 2 : $value < 100 ? 1 : 0, $value, $unit;
}

sub _table (@lines) {
    my @widths = map { my $column = $_; max(map { length $_->[$column] } @lines) } keys $lines[0]->@*;
    my $format = join '  ', map {"%-${_}s"} @widths;
    return join '', map { sprintf($format, @$_) =~ s/ *$/\n/r } @lines;
}

sub geometric_mean (@values) {
    return exp(sum(map {log} @values) / @values);
}

# A case counts once in a mean, however many distances it was seen at.
sub _mean_ratio (@rows) {
    my %ratios;
    push $ratios{"$_->{group}\t$_->{case}"}->@*, $_->{ratio} for @rows;
    return @rows ? sprintf('%.2f', geometric_mean(map { geometric_mean(@$_) } values %ratios)) : '-';
}

sub _means (@rows) {
    my @distances = sort(uniq(map { $_->{distance} } @rows));
    my @groups    = sort(uniq(map { $_->{group} } @rows));
    my @lines     = ['geometric mean', 'all', @distances];
    for my $group (@groups, @groups > 1 ? 'overall' : ()) {
        my @members = grep { $group eq 'overall' || $_->{group} eq $group } @rows;
        push @lines, [$group, _mean_ratio(@members)];
        for my $distance (@distances) {
            push $lines[-1]->@*, _mean_ratio(grep { $_->{distance} eq $distance } @members);
        }
    }
    return _table(@lines);
}

# With $every_peer, each peer's time gets a column.
sub format_report ($every_peer, @rows) {
    my @names = $every_peer ? sort(uniq(grep { is_peer($_) } map { keys $_->{median}->%* } @rows)) : ();
    my @lines = [qw(ratio group case cores osprey samples), 'best peer', '', 'peers', 'over floor', @names];
    for my $row (@rows) {
        my ($median, $best) = $row->@{qw(median best)};
        my ($ours, $floor)  = ($median->{osprey}, $row->{floor});
        push @lines,
            [
            $row->{ratio} ? sprintf('%.2f', $row->{ratio}) : '-',
            $row->@{qw(group case distance)},
            format_time($ours),
            scalar(($row->{times}{osprey} // [])->@*),
            format_time($best && $median->{$best}),
            $best // '',
            $row->{peers},
            $floor ? ($ours ? sprintf('%.2f x ', $ours / $floor) : '') . format_time($floor) : '',
            map { format_time($median->{$_}) } @names
            ];
    }
    my @compared = grep { $_->{ratio} } @rows;
    return _table(@lines) . (@compared ? "\n" . _means(@compared) : '');
}

1;
