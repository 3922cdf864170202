/* The meeting of src/coll/meet.c, for three PEs.
 *
 * -DFLAT: one host, everybody writes to everybody.  -DTREE: one host, through its leader.
 * -DHOSTS: three hosts, the third reporting to a partner.  -DMIXED: hosts of two PEs and of one.
 * -DRESTORES: the area is a pSync, and is cleared as it is read.
 * -DBANKS=1 breaks the protocol, to show that the checks can fail.
 *
 * A send stays in flight for any time, and sends arrive in any order; only a payload and its own
 * stamp are ordered. Checked: nobody leaves before all have entered, everybody gets all of this
 * meeting's contributions and nothing else, no unread cell is overwritten, nothing is still on its
 * way to a PE that has left, a pSync ends as zeros, and there is no deadlock. */
#define PES 3
#define MEETINGS 4
#define CELLS 2
#ifndef BANKS
#define BANKS 2
#endif
#define SLOTS (PES * BANKS * CELLS)
#define SLOT(pe, cell) (((pe) * BANKS + round % BANKS) * CELLS + (cell))

byte stamp[SLOTS];
byte payload[SLOTS]; /* the meeting, and a bit for each PE that has contributed */
bool unread[SLOTS];
byte flying_stamp[SLOTS];
byte flying_payload[SLOTS];
byte entered[PES];
byte left[PES];

inline send(to, cell)
{
    d_step {
        assert(flying_stamp[SLOT(to, cell)] == 0);
        flying_stamp[SLOT(to, cell)] = round + 1;
        flying_payload[SLOT(to, cell)] = round << PES | sum
    }
}

inline receive(cell)
{
    stamp[SLOT(self, cell)] == round + 1;
    d_step {
        assert(payload[SLOT(self, cell)] >> PES == round);
        sum = sum | payload[SLOT(self, cell)] & 7
    }
    d_step {
#ifdef RESTORES
        stamp[SLOT(self, cell)] = 0;
        payload[SLOT(self, cell)] = 0;
#endif
        unread[SLOT(self, cell)] = false
    }
}

active [PES] proctype member()
{
    byte self = _pid;
    byte round;
    byte sum;
    byte i;

    do
    :: round < MEETINGS ->
        d_step {
            entered[self]++;
            sum = 1 << self
        }
#if defined(FLAT)
        send((self == 0 -> 1 : 0), (self == 0 -> 0 : self - 1));
        send((self == 2 -> 1 : 2), (self == 2 -> 1 : self));
        receive(0);
        receive(1);
#elif defined(TREE)
        if
        :: self == 0 -> receive(0); receive(1); send(1, 0); send(2, 0)
        :: else -> send(0, self - 1); receive(0)
        fi;
#elif defined(HOSTS)
        if
        :: self == 0 -> receive(1); send(1, 0); receive(0); send(2, 1)
        :: self == 1 -> send(0, 0); receive(0)
        :: self == 2 -> send(0, 1); receive(1)
        fi;
#elif defined(MIXED)
        if
        :: self == 0 -> receive(0); send(2, 1); receive(1); send(1, 0)
        :: self == 1 -> send(0, 0); receive(0)
        :: self == 2 -> send(0, 1); receive(1)
        fi;
#endif
        d_step {
            assert(entered[0] > round && entered[1] > round && entered[2] > round);
            assert(sum == 7);
            left[self]++;
            round++
        }
    :: else -> break
    od;
#ifdef RESTORES
    for (i : self * BANKS * CELLS .. (self + 1) * BANKS * CELLS - 1) {
        assert(stamp[i] == 0 && payload[i] == 0)
    }
#endif
}

/* One for each cell: delivers its payload, and later its stamp. */
active [SLOTS] proctype wire()
{
    byte slot = _pid - PES;
end:
    do
    :: d_step {
            flying_stamp[slot] != 0;
            assert(!unread[slot] && left[slot / (BANKS * CELLS)] < flying_stamp[slot]);
            unread[slot] = true;
            payload[slot] = flying_payload[slot]
        }
        d_step {
            stamp[slot] = flying_stamp[slot];
            flying_stamp[slot] = 0;
            flying_payload[slot] = 0
        }
    od
}
