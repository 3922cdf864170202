/* The queue lock of src/core/ops/lock.c, for three PEs that each take it twice, by set or by test.
 * A mark on another PE's node travels while its sender goes on, and marks arrive in any order.
 * A node's three fields share one word; a mark is an atomic add to it, and so one step here.
 * Checked: mutual exclusion, first come first served, no deadlock, and a lock left all zeros. */
#define PES 3
#define ROUNDS 2

byte tail; /* PEs are numbered from 1, as in the lock's words */
bool in_use[PES + 1];
bool granted[PES + 1];
byte successor[PES + 1];

/* Marks on their way to each PE. */
byte link_sent[PES + 1];
bool grant_sent[PES + 1];

byte holders, next_ticket, now_serving, finished;

active[PES] proctype network()
{
    byte pe = _pid + 1;
end:
    do
    :: d_step { link_sent[pe] -> assert(in_use[pe] && !successor[pe]);
                successor[pe] = link_sent[pe]; link_sent[pe] = 0 }
    :: d_step { grant_sent[pe] -> assert(in_use[pe] && !granted[pe]);
                granted[pe] = true; grant_sent[pe] = false }
    od
}

inline release_node()
{
    atomic { in_use[me] = false; granted[me] = false; successor[me] = 0 }
}

inline hold_and_clear()
{
    d_step { holders++; assert(holders == 1 && ticket == now_serving); now_serving++ };
    holders--;
    other = successor[me];
    if
    :: !other ->
        d_step { other = tail; if :: tail == me -> tail = 0 :: else fi };
        if
        :: other == me -> other = 0
        :: else -> successor[me]; other = successor[me]
        fi
    :: else
    fi;
    if
    :: other -> grant_sent[other] = true
    :: else
    fi;
    release_node()
}

active[PES] proctype pe()
{
    byte me = _pid - PES + 1, round, other, ticket;
    do
    :: round < ROUNDS ->
        d_step { round++; assert(!in_use[me] && !granted[me] && !successor[me]); in_use[me] = true };
        if
        :: d_step { other = tail; tail = me; ticket = next_ticket; next_ticket++ };
            if
            :: other -> link_sent[other] = me; granted[me]
            :: else
            fi;
            hold_and_clear()
        :: d_step { tail == 0 -> tail = me; ticket = next_ticket; next_ticket++ };
            hold_and_clear()
        :: tail != 0 -> release_node()
        fi
    :: else -> break
    od;
    atomic { finished++; assert(finished < PES || tail == 0) }
}
