package Osprey::Bench::Implementations;

# How to compile for and start each MPI library, with the settings that give it its fastest path.
use v5.36;

use Digest::MD5 qw(md5_hex);
use Exporter    qw(import);
use List::Util  qw(first);

use Osprey::Test::Files qw(read_file);

our @EXPORT_OK = qw(osprey installed_peers);

# An implementation is {name, compiler, fortran, libraries, shm, tcp}. `fortran` compiles both languages, and the last
# two are each {mpirun, environment}.

# `version` tells the samples of one build from those of the next.
sub osprey ($prefix) {
    my $mpirun = ["$prefix/bin/mpirun"];
    return {
        name     => 'osprey',
        version  => substr(md5_hex(map { read_file($_) } "$prefix/bin/mpirun", glob qq("$prefix/lib/libmpi_abi.so.1" "$prefix/lib/osprey/*/libmpi.so")), 0, 8),
        compiler => ["$prefix/bin/mpicc"],
        fortran  => ["$prefix/bin/mpifort"],
        shm      => {mpirun => $mpirun, environment => {}},
        tcp      => {mpirun => $mpirun, environment => {OSPREY_TRANSPORT => 'tcp'}},
    };
}

sub _mpifort_beside ($mpicc) {
    return $mpicc =~ s{mpicc(?=[^/]*$)}{mpifort}r;
}

sub _open_mpi ($name, $mpicc, $mpirun, $shared_memory) {
    my @mpirun = ($mpirun, qw(--allow-run-as-root --oversubscribe --host localhost:2 --mca pml ob1 --mca btl));
    return {
        name     => $name,
        compiler => [qw(env OMPI_CC=cc), $mpicc],
        fortran  => [qw(env OMPI_FC=gfortran), _mpifort_beside($mpicc)],
        shm      => {mpirun => [@mpirun, "self,$shared_memory"],                          environment => {}},
        tcp      => {mpirun => [@mpirun, 'self,tcp', qw(--mca btl_tcp_if_include lo)], environment => {}},
    };
}

sub _mpich ($name, $mpicc, $mpirun, @libraries) {
    my %tcp = (MPIR_CVAR_NOLOCAL => 1, UCX_TLS => 'self,tcp', FI_PROVIDER => 'tcp');
    return {
        name      => $name,
        compiler  => [qw(env MPICH_CC=cc), $mpicc],
        fortran   => [qw(env MPICH_FC=gfortran), _mpifort_beside($mpicc)],
        libraries => \@libraries,
        shm       => {mpirun => [$mpirun], environment => {}},
        tcp       => {mpirun => [$mpirun], environment => \%tcp},
    };
}

# Intel's run-time package has no header, but it shares MPICH's ABI.
sub _intel ($prefix, $mpich_headers) {
    my $mpirun = ["$prefix/bin/mpiexec.hydra"];
    my %common = (I_MPI_ROOT => $prefix, PATH => "$prefix/bin:$ENV{PATH}");
    my %tcp    = (
        I_MPI_FABRICS    => 'ofi',
        FI_PROVIDER      => 'tcp',
        FI_PROVIDER_PATH => "$prefix/lib",
        LD_LIBRARY_PATH  => "$prefix/lib",
    );
    return {
        name      => 'intel',
        compiler  => ['cc', '-isystem', $mpich_headers],
        fortran   => ['gfortran', "-I$mpich_headers", "-Wl,--no-as-needed,$prefix/lib/libmpifort.so.12"],
        libraries => ["$prefix/lib/libmpi.so.12", "-Wl,-rpath,$prefix/lib"],
        shm       => {mpirun => $mpirun, environment => {%common, I_MPI_FABRICS => 'shm'}},
        tcp       => {mpirun => $mpirun, environment => {%common, %tcp}},
    };
}

# Debian's two, and the conda environments named openmpi, mpich and impi_rt in $conda.
sub installed_peers ($conda) {
    my @peers;
    push @peers, _open_mpi(qw(openmpi-debian mpicc.openmpi mpirun.openmpi vader)) if -x '/usr/bin/mpicc.openmpi';
    push @peers, _mpich(qw(mpich-debian mpicc.mpich mpirun.mpich))                if -x '/usr/bin/mpicc.mpich';
    return @peers if !defined $conda;

    my ($open_mpi, $mpich) = map { ["$conda/$_/bin/mpicc", "$conda/$_/bin/mpirun"] } qw(openmpi mpich);
    my $headers = first { -f "$_/mpi.h" } "$conda/mpich/include", glob '/usr/include/*/mpich';
    push @peers, _open_mpi('openmpi-conda', @$open_mpi, 'sm')                if -x $open_mpi->[0];
    push @peers, _mpich('mpich-conda', @$mpich, "-Wl,-rpath,$conda/mpich/lib") if -x $mpich->[0];
    push @peers, _intel("$conda/impi_rt", $headers)                          if -d "$conda/impi_rt" && $headers;
    return @peers;
}

1;
