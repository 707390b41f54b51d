package Osprey::Test::Packaged;

# Debian's MPI programs: their inputs, and what they print when they have computed the right result.
use v5.36;

use Exporter   qw(import);
use List::Util qw(first);

use Osprey::Test::Files qw(read_file write_file);

our @EXPORT_OK = qw(hpcc_run lammps_run scalapack_run write_inputs hdf5_flags);

# A run is {command, inputs, report, expected}: the input files' texts by name, the file that holds the result if the
# output does not, and a pattern for the result.

sub write_inputs ($run, $folder) {
    write_file("$folder/$_", $run->{inputs}{$_}) for keys(($run->{inputs} // {})->%*);
    return;
}

# The rows and columns of the squarest grid of processes.
sub _grid ($ranks) {
    my $rows = first { $ranks % $_ == 0 } reverse 1 .. sqrt $ranks;
    return $rows, $ranks / $rows;
}

# Replaces the values at the start of the lines that end with the given remarks.
sub _edited ($path, %values) {
    my $text = read_file($path);
    for my $remark (keys %values) {
        $text =~ s/^\d[\d \t]*?(?=\s+\Q$remark\E\s*$)/$values{$remark}/m or die "$path has no line for \"$remark\"\n";
    }
    return $text;
}

sub hpcc_run ($ranks, $order) {
    my ($rows, $columns) = _grid($ranks);
    return {
        command  => ['hpcc'],
        inputs   => {'hpccinf.txt' => _edited('/usr/share/doc/hpcc/examples/_hpccinf.txt', Ns => $order, Ps => $rows, Qs => $columns)},
        report   => 'hpccoutf.txt',
        expected => qr/^Success=1/m,
    };
}

sub lammps_run () {
    return {
        command  => [qw(lmp -log none -in in.melt)],
        inputs   => {'in.melt' => read_file('/usr/share/lammps/examples/melt/in.melt')},
        expected => qr/^\s*250\s.*\s-2\.2812174\s/m,
    };
}

# The test of a factorisation, LU or QR: with its own small matrices and grids of up to four processes, or with one
# matrix of that order on one grid of all ranks.
sub scalapack_run ($abi, $factorisation, $ranks = undef, $order = undef) {
    my ($folder) = glob "/usr/lib/*/scalapack/$abi-tests" or die "ScaLAPACK's tests for $abi are not installed\n";
    my $input = read_file("$folder/$factorisation.dat");
    if (defined $ranks) {
        $input =~ s/^.*number of process grids.*\n.*\n.*/join "\n", 1, _grid($ranks)/me;
        $input =~ s/^.*number of problems sizes.*\n.*\n.*/join "\n", 1, $order, $order/me;

        # While refining the solution for a large matrix, the LU test now and then refuses its own arguments, on any MPI.
        $input =~ s/^T(?=\s+\(T or F\))/F/m;
    }
    return {
        command  => ["$folder/xd\L$factorisation"],
        inputs   => {"$factorisation.dat" => $input},
        expected => qr/ [1-9]\d* tests completed and passed.*\s0 tests completed and failed/s,
    };
}

# The compiler's and the linker's flags for the parallel HDF5 that was built on a peer.
sub hdf5_flags ($abi) {
    open my $answer, '-|', qw(pkg-config --cflags --libs), "hdf5-$abi" or die "cannot run pkg-config: $!\n";
    my @flags = split ' ', readline($answer) // '';
    close $answer or die "parallel HDF5 for $abi is not installed\n";
    return @flags;
}

1;
