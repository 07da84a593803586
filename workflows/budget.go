package workflows

import (
	"errors"
	"fmt"

	"go.temporal.io/sdk/workflow"

	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/internal/protocol"
)

// budget reserves money before each paid step, so that parallel issues cannot pass the daily cap together.
func budget(ctx workflow.Context, state protocol.BudgetState) error {
	purse := &state.Purse
	money := &grantor{resource: pipeline.Money, table: &state.Leases, admit: purse.Admit}
	money.charge = func(usd float64) {
		purse.Advance(workflow.Now(ctx))
		purse.SpentUSD += usd
		if purse.Exhausted() {
			money.dismissQueue(ctx, "")
		}
	}
	reserve := func(ctx workflow.Context, request protocol.LeaseRequest) (pipeline.LeaseAnswered, error) {
		purse.DailyUSD = request.Capacity
		purse.Advance(workflow.Now(ctx))
		spent := purse.Settle(request.Account, request.TotalUSD, request.SettledUSD)
		// After a reset the issue knows less of its own spending than the budget does.
		request.Want = max(0, request.Want-(spent-request.TotalUSD))
		answer := money.answer(ctx, request)
		answer.SpentUSD = spent
		switch {
		case answer.Granted:
		case purse.DailyUSD <= 0:
			answer.Never, answer.Reason, answer.Advice = true, "the budget's daily_usd is 0, so no reservation can ever fit", "raise daily_usd"
		case purse.Exhausted():
			answer.NotBefore = purse.Tomorrow()
			answer.Reason = fmt.Sprintf("the daily budget of $%.2f is spent", purse.DailyUSD)
			answer.Advice = "to go on sooner, raise daily_usd and unblock the issue"
		default:
			answer.Reason = "other issues have reserved the rest of today's budget"
		}
		if purse.Exhausted() {
			money.dismissQueue(ctx, request.Holder)
		}
		return answer, nil
	}
	if err := errors.Join(
		workflow.SetQueryHandler(ctx, protocol.StatusQuery, func() (protocol.BudgetState, error) { return state, nil }),
		workflow.SetUpdateHandler(ctx, protocol.LeaseUpdate, reserve),
	); err != nil {
		return err
	}
	if err := money.serve(ctx); err != nil {
		return err
	}
	return workflow.NewContinueAsNewError(ctx, protocol.BudgetWorkflow, state)
}
