import { and, not } from 'xstate'
import type { TaskCause } from './messages.ts'
import { taskSetup } from './task-setup.ts'

const ready = '#task.active.ready'
const blocked = '#task.active.blocked'
const remedy = { guard: 'isRemedy', target: 'resuming' } as const
const stop = ['dropJob', 'leaveQueue'] as const
const steer = ['addCovers', 'forgetVerdict'] as const
/** The checks still hold, but the verdict did not know of the new criterion. */
const reviewAgain = { guard: 'isReviewed', target: 'checked', actions: [...stop, ...steer] } as const
const block = (cause?: TaskCause) => ({ type: 'block', params: cause }) as const
const tell = (news: 'met' | 'lost') => ({ type: 'tellDependents', params: news }) as const
const answer = (news: 'met' | 'lost') => ({ type: 'answerWatch', params: news }) as const

/** One piece of work, from its prerequisites to its place on the mission's head. */
export const taskMachine = taskSetup.createMachine({
  id: 'task',
  context: {
    place: { index: 0, replaces: null, successor: null },
    needs: 0,
    dependents: [],
    covers: [],
    reviewed: true,
    allowance: 0,
    reworks: 0,
    conflicts: 0,
    faults: 0,
    pins: { author: null, reviewer: null },
    author: null,
    reviewer: null,
    authors: [],
    submission: null,
    rejected: null,
    green: null,
    verdict: null,
    challenged: false,
    cause: null,
  },
  initial: 'new',
  states: {
    new: { on: { open: { target: 'active', actions: 'open' } } },
    active: {
      initial: 'waiting',
      on: {
        watch: { actions: 'addDependent' },
        inherit: { actions: 'inherit' },
        met: { actions: 'dropNeed' },
        raise_rework: { guard: 'isRaise', actions: 'raiseAllowance' },
        amend: { actions: 'forgetEvidence' },
        steer: { actions: steer },
        reassign: { guard: 'mayReassign', actions: 'pin' },
        challenge: { guard: 'needsVerdict', actions: 'challenge' },
        replace: { target: 'replaced', actions: [...stop, 'passToSuccessor', 'withdraw'] },
        cancel: { target: 'cancelled', actions: [...stop, tell('lost'), 'retireChain', 'withdraw'] },
      },
      states: {
        waiting: {
          description: 'Waits for its prerequisites',
          always: { guard: not('hasNeeds'), target: 'ready' },
          on: { lost: { target: 'blocked', actions: ['dropNeed', block('prerequisite_cancelled')] } },
        },
        ready: {
          description: 'Waits for an author',
          on: { work: { guard: 'mayWrite', target: 'working', actions: 'startAttempt' } },
        },
        working: {
          description: 'The author writes',
          on: {
            submit: [
              { guard: 'isUnchanged', actions: { type: 'refuse', params: 'rework_unchanged' } },
              { target: 'handedIn', actions: 'keepSubmission' },
            ],
            handoff: { guard: 'mayTakeOver', target: 'ready', actions: 'handOff' },
            fault: [
              { guard: 'mayTryAgain', target: 'ready', actions: ['countFault', 'freeAuthor'] },
              { target: 'blocked', actions: ['freeAuthor', block('member_failed')] },
            ],
            raise: { target: 'blocked', actions: block() },
            interrupt: 'ready',
            reassign: {
              guard: and(['namesAuthor', 'mayReassign']),
              target: 'ready',
              actions: ['dropJob', 'pin'],
            },
          },
        },
        handedIn: {
          initial: 'submitted',
          on: { amend: { target: '.submitted', actions: [...stop, 'forgetEvidence'] } },
          states: {
            submitted: {
              description: 'Waits for the checks',
              on: { check: { target: 'checking', actions: 'run' } },
            },
            checking: {
              description: 'The host runs the checks',
              on: {
                green: [
                  { guard: not('needsVerdict'), target: 'approved', actions: 'keepGreen' },
                  { guard: 'hasReviewer', target: 'checked', actions: 'keepGreen' },
                  { target: blocked, actions: ['keepGreen', block('review_path_missing')] },
                ],
                red: [
                  { guard: 'mayRework', target: ready, actions: ['turnDown', 'countRework'] },
                  { target: blocked, actions: ['turnDown', block('rework_exhausted')] },
                ],
                fault: [
                  { guard: 'mayTryAgain', target: 'submitted', actions: 'countFault' },
                  { target: blocked, actions: block('check_faulted') },
                ],
                interrupt: 'submitted',
              },
            },
            checked: {
              description: 'Waits for a reviewer',
              on: { review: { guard: 'mayReview', target: 'reviewing', actions: 'startReview' } },
            },
            reviewing: {
              description: 'Another member reviews',
              on: {
                accept: [
                  {
                    guard: 'isChallenged',
                    target: blocked,
                    actions: ['keepVerdict', block('challenge_open')],
                  },
                  { target: 'approved', actions: 'keepVerdict' },
                ],
                reject: [
                  {
                    guard: 'mayRework',
                    target: ready,
                    actions: ['settleChallenge', 'turnDown', 'countRework'],
                  },
                  { target: blocked, actions: ['settleChallenge', 'turnDown', block('rework_exhausted')] },
                ],
                fault: [
                  { guard: 'mayTryAgain', target: 'checked', actions: ['countFault', 'freeReviewer'] },
                  { target: blocked, actions: ['freeReviewer', block('member_failed')] },
                ],
                raise: { target: blocked, actions: block() },
                interrupt: 'checked',
                steer: { target: 'checked', actions: ['dropJob', ...steer] },
                reassign: {
                  guard: and(['namesReviewer', 'mayReassign']),
                  target: 'checked',
                  actions: ['dropJob', 'pin'],
                },
              },
            },
            approved: {
              description: 'Waits for the merge queue to take it',
              on: { merge: 'merging', steer: reviewAgain },
            },
            merging: {
              description: 'In the merge queue',
              on: {
                merged: { target: '#task.accepted', actions: ['land', tell('met'), 'retireChain'] },
                conflict: [
                  { guard: 'mayResolve', target: ready, actions: ['sendBack', 'countConflict'] },
                  { target: blocked, actions: ['sendBack', block('conflicts_exhausted')] },
                ],
                fault: [
                  { guard: 'mayTryAgain', target: 'approved', actions: 'countFault' },
                  { target: blocked, actions: block('check_faulted') },
                ],
                interrupt: 'approved',
                steer: reviewAgain,
              },
            },
          },
        },
        blocked: {
          description: 'Waits for a decision that lifts its cause',
          entry: 'leaveQueue',
          exit: 'unblock',
          on: {
            lost: { actions: 'dropNeed' },
            uphold: [
              {
                guard: and(['isRemedy', 'mayRework']),
                target: 'ready',
                actions: ['turnDown', 'countRework'],
              },
              {
                guard: 'isRemedy',
                target: 'blocked',
                reenter: true,
                actions: ['turnDown', block('rework_exhausted')],
              },
            ],
            retry: remedy,
            resume: remedy,
            raise_budget: remedy,
            answer: { ...remedy, actions: 'forgetRejection' },
            amend: { ...remedy, actions: 'forgetEvidence' },
            raise_rework: { ...remedy, guard: and(['isRemedy', 'isRaise']), actions: 'raiseAllowance' },
            reassign: { ...remedy, guard: and(['isRemedy', 'mayReassign']), actions: 'pin' },
            add_member: { ...remedy, guard: and(['isRemedy', 'hasReviewer']) },
            recheck: [
              { ...remedy, guard: and(['isRemedy', not('isRejected')]) },
              { ...remedy, guard: and(['isRejected', not('isGreen')]), actions: 'forgetEvidence' },
            ],
          },
        },
        resuming: {
          description: 'Goes on at once, from the evidence that still holds',
          always: [
            { guard: not('hasSubmission'), target: 'waiting' },
            { guard: 'isRejected', target: 'ready', actions: 'countRework' },
            { guard: not('isGreen'), target: 'handedIn.submitted' },
            { guard: 'needsVerdict', target: 'handedIn.checked' },
            { target: 'handedIn.approved' },
          ],
        },
      },
    },
    // These four stay alive, to answer a task that is added later and needs them.
    accepted: {
      description: 'Merged, for good',
      on: { watch: { actions: answer('met') } },
    },
    cancelled: { on: { watch: { actions: answer('lost') } } },
    replaced: {
      description: 'Its successor is open',
      on: { watch: { actions: 'passWatch' }, retire: { target: 'retired', actions: 'retireChain' } },
    },
    retired: {
      description: 'Its successor has ended',
      on: { watch: { actions: 'passWatch' } },
    },
  },
})
